// Serves the probes in one file of a trial copy, and appends what they see to `log` as JSON lines.
// Invariant: a probe never throws. The text is valid as CommonJS, as a module and as TypeScript.
function makeProbes(log) {
  const MOST_HITS = 400;
  const MOST_ITEMS = 24;
  const MOST_EXPLORED = 30;
  const LONGEST_VALUE = 160;
  const NEARBY_MILLISECONDS = 50;
  const hits = new Map();
  const explored = new Set();
  let isBusy = false;

  function attempt(work, otherwise) {
    try {
      return work();
    } catch (error) {
      return otherwise;
    }
  }

  const builtin = (name) => attempt(() => process.getBuiltinModule(name)) || attempt(() => require(name));
  const write = (fields) => attempt(() => builtin('fs').appendFileSync(log, JSON.stringify(fields) + '\n'));
  const describe = (value, depth) =>
    builtin('util').inspect(value, { depth, breakLength: Infinity, maxArrayLength: MOST_ITEMS, customInspect: false });
  const digest = (...values) =>
    attempt(() => builtin('crypto').createHash('sha256').update(describe(values, 5)).digest('hex').slice(0, 16), '');
  const isCrash = (error) => /Cannot read|is not a function|is not iterable|is not defined|timed out/.test(error?.message);

  function countHit(probe) {
    hits.set(probe, (hits.get(probe) || 0) + 1);
    return hits.get(probe);
  }

  // Values of the same type, so that a crash on one of them means something.
  function neighbours(value) {
    if (typeof value === 'boolean') return [!value];
    if (typeof value === 'number') return [value + 1, value - 1, value * 2];
    if (typeof value === 'string') return [value.slice(0, -1), value.slice(1), value.toUpperCase(), value + value.slice(-1)];
    if (Array.isArray(value)) return [value.slice(0, -1), value.slice(1), [...value].reverse(), value.concat(value.slice(0, 1))];
    return [];
  }

  function report(probe, near, state, work) {
    const input = digest(state);
    try {
      const result = work();
      write({ probe, call: { input, near, outcome: digest(result, state) } });
      return result;
    } catch (error) {
      write({ probe, call: { input, near, outcome: String(error?.name), crashed: isCrash(error) } });
      throw error;
    }
  }

  // Only plain data can be copied faithfully, so other arguments are not explored.
  function explore(probe, args, body) {
    const key = digest([null, args]);
    const copy = (value) => JSON.parse(JSON.stringify(value));
    const isPlain = attempt(() => describe(copy(args), 5) === describe(args, 5), false);
    if (!isPlain || explored.has(key) || explored.size >= MOST_EXPLORED) return;
    explored.add(key);
    isBusy = true;
    args.forEach((value, index) => {
      for (const other of neighbours(value)) {
        const given = copy(args.map((own, at) => (at === index ? other : own)));
        const scope = { work: () => body(...given) };
        const limited = () => builtin('vm').runInNewContext('work()', scope, { timeout: NEARBY_MILLISECONDS });
        attempt(() => report(probe, key, [null, given], limited));
      }
    });
    isBusy = false;
  }

  return {
    // Reports whenever the count doubles, so that nothing is left to write when the process ends.
    reach(probe) {
      const count = countHit(probe);
      if ((count & (count - 1)) === 0) write({ probe, count: Math.max(1, count / 2) });
    },

    record(probe, [values, predicates], evaluate) {
      if (isBusy || countHit(probe) > MOST_HITS) return;
      isBusy = true;
      const shown = values.map((text) => attempt(() => describe(evaluate(text), 1).slice(0, LONGEST_VALUE), null));
      const truths = predicates.map((text) => attempt(() => (evaluate(text) ? '1' : '0'), '-'));
      isBusy = false;
      write({ probe, values: shown, truths: truths.join('') });
    },

    calls(probe, nearby, receiver, args, body) {
      if (isBusy || countHit(probe) > MOST_HITS) return body(...args);
      if (nearby) explore(probe, args, body);
      return report(probe, undefined, [receiver, args], () => body(...args));
    },
  };
}
