// What a read by a key means under the default choices, with its clauses in the reference's order.
// tests/docs/test_ask.py holds this to the reference, on every such read of the corpus.
"use strict";

const Definition = (() => {
  class Refusal {
    constructor(clause, reason) { Object.assign(this, { clause, reason }); }
  }
  const product = (numbers) => numbers.reduce((a, b) => a * b, 1n);
  const tuple = (shape) => `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
  const clamp = (n, low, high) => (n < low ? low : n > high ? high : n);
  const isMask = (entry) => entry?.dtype === "bool";
  const isPositional = (entry) => typeof entry === "bigint" || Boolean(entry?.dtype);
  const width = (entry) => (entry === null || entry === "..." ? 0 : isMask(entry) ? entry.shape.length : 1);

  // The coordinates of a flat position.
  function unravel(flat, shape) {
    return shape.map((_, axis) => (flat / product(shape.slice(axis + 1))) % shape[axis]);
  }

  function broadcast(shapes) {
    const rank = Math.max(...shapes.map((own) => own.length));
    return Array.from({ length: rank }, (_, axis) => {
      const lengths = new Set(shapes.map((own) => own[axis - rank + own.length] ?? 1n).filter((n) => n !== 1n));
      if (lengths.size > 1) throw new Refusal("array.mismatch", `index arrays of shapes ${shapes.map(tuple).join(", ")} do not broadcast`);
      return [...lengths][0] ?? 1n;
    });
  }

  function coerced(entry, apply) {
    if (typeof entry === "boolean") {
      apply("coerce.bool");
      return { dtype: "bool", shape: [], values: [entry] };
    }
    if (typeof entry === "number") throw new Refusal("coerce.python-float", "a float is not an index");
    if (entry?.dtype === "float64") throw new Refusal("coerce.float", "an array of floats is not an index");
    return entry;
  }

  // A part gives axes of the result, and for a position on those, how far into x it leads.
  function sliced([start, stop, step], axis, length, stride, apply) {
    apply("slice.select");
    const integer = (given) => {
      if (given === null || typeof given === "bigint") return given;
      if (typeof given === "boolean") return BigInt(given);
      throw new Refusal("coerce.slice-bound", "a slice takes only integers and None");
    };
    step = integer(step) ?? 1n;
    if (step === 0n) throw new Refusal("slice.zero-step", "a slice's step is zero");
    if (step !== 1n) apply(step < 0n ? "slice.negative-step" : "slice.step");
    const [low, high] = step > 0n ? [0n, length] : [-1n, length - 1n];
    const bound = (given, otherwise, backwardStop) => {
      if ((given = integer(given)) === null) return apply("slice.defaults"), otherwise;
      if (given < 0n) apply("slice.negative-bound");
      const [least, most] = backwardStop ? [-length - 1n, length && length - 1n] : [-length, length];
      if (given < least || given > most) apply("slice.clamp");
      return clamp(given < 0n ? given + length : given, low, high);
    };
    start = bound(start, step > 0n ? low : high, false);
    stop = bound(stop, step > 0n ? high : low, step < 0n);
    const distance = step > 0n ? stop - start : start - stop;
    const count = distance > 0n ? (distance - 1n) / (step > 0n ? step : -step) + 1n : 0n;
    if (!count) apply("slice.empty");
    return { shape: [count], origin: `axis ${axis}`, offset: ([n]) => (start + n * step) * stride };
  }

  function masked(mask, axis, shape, apply) {
    const values = mask.values.flatMap((own, flat) => (own ? [BigInt(flat)] : [])), rank = mask.shape.length;
    if (rank) apply("mask.select");
    if (rank > 1) apply("mask.order");
    if (rank && rank < shape.length) apply("mask.partial");
    if (rank && !values.length) apply("mask.none");
    return { shape: [BigInt(values.length)], values, axis, stride: product(shape.slice(axis + rank)), made: true };
  }

  function zipped(indices, unused, origin, state, apply) {
    const shape = broadcast(indices.map((own) => own.shape));
    for (const { values, axis, length } of indices.filter((own) => !own.made)) {
      const stray = values.findLast((own) => own >= length) ?? values.find((own) => own < -length);
      if (unused || shape.includes(0n)) {
        if (stray !== undefined) apply("bounds.unused"), (state.optional = true);
        continue;
      }
      if (values.some((own) => own < 0n)) apply("array.negative");
      if (stray === undefined) continue;
      apply("bounds.read");
      state.stray ??= `index ${stray} is outside axis ${axis}, of length ${length}`;
    }
    const offset = (position) => indices.reduce((sum, own) => {
      const flat = own.shape.reduce((at, n, axis) => at * n + (n === 1n ? 0n : position.at(axis - own.shape.length)), 0n);
      const index = own.values[Number(flat)];
      return sum + (index < 0n ? index + own.length : index) * own.stride;
    }, 0n);
    return { shape, origin, offset };
  }

  // How many axes of the result come before those of the index arrays.
  function placement(entries, spare, apply) {
    if (entries.length === 1) return 0;
    if (entries.some(isMask)) apply("mixed.mask");
    if (entries.every(isPositional)) return 0;
    if (entries.some((own) => typeof own === "bigint")) apply("mixed.integer");
    const first = entries.findIndex(isPositional);
    const between = entries.slice(first, entries.findLastIndex(isPositional)).filter((own) => !isPositional(own));
    if (!between.length) {
      apply("mixed.adjacent");
      return entries.slice(0, first).reduce((sum, own) => sum + (own === "..." ? spare : 1), 0);
    }
    apply("mixed.separated");
    if (!spare && between.every((own) => own === "...")) apply("mixed.empty-ellipsis");
    else if (between.every((own) => own === null)) apply("mixed.newaxis");
    return 0;
  }

  function locate({ key, indexer, tupled }, shape, state, apply) {
    if (tupled) apply("key.tuple");
    const entries = key.map((own) => coerced(own, apply));
    const ellipses = entries.filter((own) => own === "...").length;
    const consumed = entries.reduce((sum, own) => sum + width(own), 0), spare = shape.length - consumed;
    if (ellipses > 1) throw new Refusal("ellipsis.single", "a key holds more than one ellipsis");
    if (spare < 0) throw new Refusal("key.too-many", `the key indexes ${consumed} axes of an array of ${shape.length}`);
    if (entries.length !== 1) apply(entries.length ? "key.axes" : "key.empty");
    if (ellipses) apply("ellipsis.expand");
    else if (spare && !(entries.length === 1 && isMask(entries[0]))) apply("key.trailing");

    const axes = [0];
    for (const entry of entries) {
      const covered = shape.slice(axes.at(-1), axes.at(-1) + width(entry));
      if (isMask(entry) && String(entry.shape) !== String(covered)) {
        throw new Refusal("mask.shape", `a mask of shape ${tuple(entry.shape)} covers axes of lengths ${tuple(covered)}`);
      }
      axes.push(axes.at(-1) + (entry === "..." ? spare : width(entry)));
    }

    const stride = (axis) => product(shape.slice(axis + 1));
    const whole = (from, to) => shape.slice(from, to).map((n, k) => ({ shape: [n], origin: `axis ${from + k}`, offset: ([at]) => at * stride(from + k) }));
    const integers = [], placed = [];
    for (const [place, entry] of entries.entries()) {
      const axis = axes[place], length = shape[axis];
      if (entry === null) apply("newaxis.insert"), placed.push({ shape: [1n], origin: "new axis", offset: () => 0n });
      else if (entry === "...") placed.push(...whole(axis, axis + spare));
      else if (entry.bounds) placed.push(sliced(entry.bounds, axis, length, stride(axis), apply));
      else if (isMask(entry)) placed.push(masked(entry, axis, shape, apply));
      else if (entry.dtype) placed.push({ ...entry, axis, length, stride: stride(axis) });
      else if (entry < -length || entry >= length) throw new Refusal("bounds.integer", `index ${entry} is outside axis ${axis}, of length ${length}`);
      else {
        apply("int.select");
        if (entry < 0n) apply("int.negative");
        integers.push({ shape: [], offset: () => (entry < 0n ? entry + length : entry) * stride(axis) });
      }
    }
    placed.push(...whole(axes.at(-1), shape.length));

    const indices = placed.filter((own) => own.values), given = indices.filter((own) => !own.made);
    let parts = placed.filter((own) => !own.values);
    if (indexer === "oindex") apply("oindex.select");
    for (const { shape: own, values } of given) {
      apply("array.select");
      if (own.length > 1) apply("array.shape");
      if (values.length <= 64 && new Set(values).size < values.length) apply("array.repeat");
    }
    if (indexer === "oindex") {
      if (indices.some((own) => own.made)) apply("oindex.mask");
      const empty = indices.some((own) => !own.values.length);
      parts = placed.map((own) => (own.values ? zipped([own], empty, `index array on axis ${own.axis}`, state, apply) : own));
    } else {
      if (given.length > 1) apply("array.zip");
      if (new Set(given.map((own) => String(own.shape))).size > 1) apply("array.broadcast");
      if (indexer) apply("vindex.select");
      if (indexer && indices.length && parts.length) apply("vindex.first");
      if (indices.length) parts.splice(indexer ? 0 : placement(entries, spare, apply), 0, zipped(indices, false, "index arrays", state, apply));
    }
    state.copies = indices.length > 0;
    state.element = !parts.length && !ellipses;
    return [...integers, ...parts];
  }

  // Either `refusal`, or the result's `shape`, `origins`, and the flat `source` of each flat position.
  function read(asked, shape) {
    const applied = new Set(), state = {}, apply = (clause) => applied.add(clause);
    try {
      const parts = locate(asked, shape, state, apply), lengths = parts.flatMap((own) => own.shape);
      state.rank = lengths.length;
      if (state.stray) throw new Refusal(lengths.includes(0n) ? "bounds.empty-result" : "bounds.read", state.stray);
      ["result.dtype", "result.bits", ...(lengths.length ? [] : ["result.zero-d"])].forEach(apply);
      const source = (flat) => {
        const position = unravel(flat, lengths);
        return parts.reduce((sum, own) => sum + own.offset(position.splice(0, own.shape.length)), 0n);
      };
      const sharing = lengths.includes(0n) ? null : state.copies ? "view.copy" : state.element ? "view.element" : "view.basic";
      const origins = parts.flatMap((own) => own.shape.map(() => own.origin));
      return { clauses: [...applied], shape: lengths, origins, source, sharing, mayRefuse: Boolean(state.optional) };
    } catch (refusal) {
      if (!(refusal instanceof Refusal)) throw refusal;
      applied.delete(refusal.clause);
      return { clauses: [...applied, refusal.clause], refusal, rank: state.rank };
    }
  }

  // The properties that known deviations are stated in; see model/properties.py.
  function properties({ key, indexer, tupled }, shape, answer) {
    const entries = key.map((own) => (["boolean", "number"].includes(typeof own) ? { shape: [], values: [own], dtype: typeof own === "boolean" ? "bool" : "float64", place: "python" } : own));
    const kind = (own) => (own === null ? "newaxis" : own === "..." ? "ellipsis" : own.bounds ? "slice" : isMask(own) ? "mask" : own.dtype ? "array" : "int");
    const plainKind = (own) => (own?.shape?.length === 0 ? "int" : kind(own));
    const arrays = entries.filter((own) => own?.dtype), masks = arrays.filter(isMask), others = arrays.filter((own) => !isMask(own));
    const spare = Math.max(0, shape.length - entries.reduce((sum, own) => sum + width(own), 0));
    const axis = (place) => entries.slice(0, place).reduce((sum, own) => sum + (own === "..." ? spare : width(own)), 0);
    const wide = entries.findIndex((own) => isMask(own) && own.shape.length > 1);
    const sorted = (values) => values.toSorted((a, b) => (a < b ? -1 : 1));
    return {
      op: [indexer || "getitem"], clauses: answer.clauses, any_clause: answer.clauses,
      rank: [shape.length], size: [product(shape)], length: shape, equal_lengths: [shape.length - new Set(shape).size],
      axis: entries.flatMap((own, place) => (width(own) && !own.bounds ? [axis(place)] : [])),
      entry: entries.map(kind), entries: [entries.length], key: [entries.map(kind).join(",") + (tupled ? "," : "")],
      after_wide_mask: wide < 0 ? [] : entries.slice(wide + 1).filter((own) => !own?.bounds?.every((part) => part === null)).map(plainKind),
      before_array: entries.slice(0, Math.max(0, entries.findLastIndex((own) => own?.shape?.length))).map(plainKind),
      before_zero_d_mask: entries.slice(0, Math.max(0, entries.findLastIndex((own) => isMask(own) && !own.shape.length))).map(kind),
      integer: entries.filter((own) => typeof own === "bigint"),
      bound: entries.flatMap((own) => own?.bounds?.slice(0, 2)).filter((own) => typeof own === "bigint"),
      step: entries.map((own) => own?.bounds?.[2]).filter((own) => typeof own === "bigint"),
      arrays: [arrays.length], index_dtype: arrays.map((own) => own.dtype), index_rank: arrays.map((own) => own.shape.length),
      index_size: arrays.map((own) => own.values.length), index_length: arrays.flatMap((own) => own.shape.slice(0, 1)),
      index_layout: arrays.map(() => "contiguous"), index_place: arrays.map((own) => own.place ?? "device"),
      index_value: arrays.filter((own) => own.dtype === "int64" && own.values.length).flatMap(({ values }) => [sorted(values)[0], sorted(values).at(-1)]),
      true_entries: masks.map(({ values }) => (values.every(Boolean) ? "all" : values.some(Boolean) ? "some" : "none")),
      repeated: others.map(({ values }) => Math.min(values.length, 64) - new Set(values.slice(0, 64)).size),
      growth: answer.shape ? [product(answer.shape) - product(shape)] : [],
      result_size: answer.shape ? [product(answer.shape)] : [], selected_rank: [answer.shape?.length ?? answer.rank ?? 0],
    };
  }

  const COMPARE = { "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b, "!=": (a, b) => a !== b };

  // Whether a known deviation's conditions hold; see model/conditions.py.
  function covers({ when, unless }, known, numeric) {
    const inRange = (range, value) => range.split(",").every((part) => {
      const [, sign, bound] = part.match(/([<>=!]*)\s*(-?\d+)/);
      return (COMPARE[sign] ?? ((a, b) => a === b))(BigInt(value), BigInt(bound));
    });
    const holds = (table) => Object.entries(table).every(([name, wanted]) =>
      name === "clauses"
        ? wanted.every((own) => known.clauses.includes(own))
        : known[name].some((value) => wanted.some((own) => (numeric.includes(name) ? inRange(own, value) : own === value))));
    return when.some(holds) && !unless.some(holds);
  }

  return { read, properties, covers, product, tuple };
})();
