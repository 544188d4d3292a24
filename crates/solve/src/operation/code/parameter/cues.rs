//! The words by which people ask for a parameter.

use crate::request::Cue;

pub static ADD: Cue = Cue::new(
    "add, give, take, takes, accept, accepts, expose, introduce, make, turn, support, needs, have, get, gain, thread, \
     plumb, añad*, agreg*, acept*, adicion*, acrescent*, aceit*, ajout*, accept*, füg*, ergänz*, добав*, приним*, \
     添加, 增加, 加, 接受, 追加",
);
pub static NOUN: Cue = Cue::new(
    "parameter, param, argument, arg, kwarg, keyword argument, keyword arg, keyword parameter, option, flag, \
     parámetro, parâmetro, argumento, paramètre, параметр, аргумент, 参数, 引数, パラメータ*",
);
/// The words that may stand around the names without changing what is asked for.
pub static FILLER: Cue = Cue::new(
    "a, an, the, new, extra, another, optional, optionally, keyword, only, kw, named, called, same, own, its, it, \
     this, that, to, in, into, on, for, of, from, with, as, so, and, also, too, now, ok, okay, then, please, can, \
     could, you, we, i, want, would, like, let, allow, should, must, both, function, method, constructor, class, \
     call, calls, every, each, all, through, down, along, there, which, bool, boolean, int, integer, float, str, \
     string, hard, coded, hardcoded, un, una, um, uma, une, le, la, el, o, de, en, em, ao, al, opcional, optionnel, \
     llamado, chamado, einen, ein, den, der, optionalen, namens, zu, hinzu, ihn, es, lo, y, e, et, und, para",
);
/// These come before the function that gains the parameter.
pub static PLACE: Cue = Cue::new("to, in, into, on, for, of, through, a, al, ao, en, em, à, dans, zu, в, к, для");
pub static PASS: Cue = Cue::new(
    "pass, passes, passed, passing, forward, forwards, forwarded, forwarding, hand, hands, handed, propagate*, \
     thread it, threaded, plumb it, feed it, send it, goes to, give it to, use it in the call*, use it for the call*, \
     pása*, pasa*, passe*, repass*, transmet*, gib ihn, \
     reich*, übergib, переда*, пробрось, 传给, 传递给, 传入, に渡*",
);
pub static THROUGH: Cue = Cue::new("through");
pub static BORROW: Cue = Cue::new("same, expose, like, mismo, mesmo, même");
pub static HARD_CODED: Cue = Cue::new("hard-cod*, hardcod*, hard cod*, instead of, in place of, replacing, magic");
pub static DEFAULT: Cue = Cue::new(
    "default, defaults, defaulting, defaulted, por defecto, padrão, par défaut, standard*, по умолчанию, 默认*, デフォルト*",
);
pub static UNCHANGED: Cue = Cue::new("same, current*, existing, today*, as now, as before, unchanged, keep*, hard*");
/// These ask for more than one optional parameter.
pub static BEYOND: Cue = Cue::new(
    "parameters, params, required, mandatory, positional, first, second, before, cli, command line, command-line, \
     query parameter, url parameter, type parameter, remove, rename, don't add, do not add, don't pass, do not pass, \
     pass them, forward them",
);
pub static CONDITION: Cue = Cue::new("if, when, whenever, unless, except, but, otherwise, si, wenn, если, 如果");
pub static FOLLOW_UP: Cue =
    Cue::new("it, its, pass it, forward it, hand it, store it, default*, the default, make it keyword*, by default");
pub static KEYWORD_ONLY: Cue = Cue::new("keyword-only, keyword only, kw-only, kwonly");
pub static STORE: Cue = Cue::new("store*, storing, save it, saved, keep it on, on the instance, as an attribute");
pub static USE: Cue = Cue::new("use, uses, used, using");
