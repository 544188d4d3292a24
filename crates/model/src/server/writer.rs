//! Gets a reply, or several samples, from any server that can continue a text.

use kinglet_base::{Cancel, Finish};
use std::time::Instant;

use super::order::Order;
use crate::{ChatEvent, ChatRequest, Model, ModelError, Reply, Sample, Sampling, ServerError, sample_by_chat};

/// Once this many samples have been begun, no more are asked for, since each request takes as long as the first.
const ENOUGH_SAMPLES: usize = 4;

/// A server's client, which sends orders as they are.
pub trait Writer: Model {
    /// Sends one order. A reply that does not begin with the order's tail is left out.
    fn write(
        &mut self,
        order: &Order,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<Vec<Reply>, ModelError>;

    /// Whether the model can fill in the middle, as far as is known. A failed [`Self::write`] may show that it cannot.
    fn can_infill(&self) -> bool;

    /// Returns how many replies the server can write at once.
    fn batch_size(&mut self, _cancel: &Cancel) -> usize {
        1
    }
}

/// Does the work of [`Model::chat`].
pub fn chat(
    writer: &mut impl Writer,
    request: &ChatRequest,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Reply, ModelError> {
    let mut replies = write_healed(writer, Order::new(request), cancel, on_event)?;
    Ok(replies.pop().unwrap_or_default())
}

/// Sends `order` without its tail. If the model then writes something else, it is asked again with the whole prefill.
fn write_healed(
    writer: &mut impl Writer,
    mut order: Order,
    cancel: &Cancel,
    on_event: &mut dyn FnMut(ChatEvent),
) -> Result<Vec<Reply>, ModelError> {
    order.request.infill.take_if(|infill| infill.prefix.is_empty() || !writer.can_infill());
    if !writer.info().can_prefill {
        return writer.write(&order, cancel, on_event);
    }
    match writer.write(&order.clone().healed(), cancel, on_event) {
        Err(_) if order.request.infill.is_some() && !writer.can_infill() => {
            write_healed(writer, order, cancel, on_event)
        }
        Ok(replies) if replies.is_empty() => writer.write(&order, cancel, on_event),
        result => result,
    }
}

/// Does the work of [`Model::sample`]. Requests after the first find their prompt in the server's cache.
pub fn sample(writer: &mut impl Writer, sampling: &Sampling, cancel: &Cancel) -> Result<Vec<Sample>, ModelError> {
    if !writer.info().can_prefill {
        return sample_by_chat(writer, sampling, cancel);
    }
    let deadline = sampling.time.and_then(|time| Instant::now().checked_add(time));
    let batch_size = writer.batch_size(cancel);
    let mut samples = Vec::new();
    let mut begun = 0;
    while begun < sampling.count.min(ENOUGH_SAMPLES) && deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let mut order = next_order(sampling, begun, batch_size);
        order.deadline = deadline;
        begun += order.count;
        match write_healed(writer, order, cancel, &mut |_| {}) {
            Ok(replies) => samples.extend(replies.iter().filter_map(|reply| sample_of(reply, sampling.depth))),
            // Ollama breaks off a reply that repeats one token, which spoils only that sample.
            Err(ModelError::Server { fault: ServerError::CutOff, .. }) if sampling.count > 1 => {}
            Err(error) => return Err(error),
        }
    }
    Ok(samples)
}

/// Makes the order for the samples that follow the first `begun`.
fn next_order(sampling: &Sampling, begun: usize, batch_size: usize) -> Order {
    let mut order = Order::new(&sampling.request);
    // A request has one temperature, so the likeliest reply needs a request to itself.
    if begun == 0 && sampling.request.seed == 0 {
        order.request.temperature = 0.0;
    } else {
        order.count = batch_size.min(sampling.count - begun);
    }
    order.request.seed = sampling.request.seed.wrapping_mul(sampling.count as u32).wrapping_add(begun as u32);
    order.alternatives = Some(1);
    order.banned = sampling.banned.clone();
    order.depth = sampling.depth;
    order
}

fn sample_of(reply: &Reply, depth: Option<usize>) -> Option<Sample> {
    let mut sample = Sample::of_block(&reply.text, depth, reply.finish == Finish::Stop)?;
    let tokens = reply.tokens.iter().take_while(|token| token.span.start < sample.text.len());
    let logprobs: Vec<f32> = tokens.map(|token| token.logprob).collect();
    sample.logprob = logprobs.iter().sum::<f32>() / logprobs.len().max(1) as f32;
    Some(sample)
}
