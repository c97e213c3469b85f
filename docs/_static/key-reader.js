// Reading a key and a shape as they are typed. Nothing is evaluated. Every integer is a BigInt.
"use strict";

class Unread extends Error {}

const KeyReader = (() => {
  const TOKEN = /\s*(\d[\d_]*(?:\.(?!\.)\d*)?|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*|\.\.\.|\*\*|[-+*\[\](),:;=]|\S)/gy;
  const WORDS = new Map([["None", null], ["newaxis", null], ["np.newaxis", null], ["True", true], ["False", false], ["Ellipsis", "..."], ["...", "..."]]);
  const NAME = /^[A-Za-z_][\w.]*$/;
  const MOST_RANK = 32, MOST_BITS = 257n;

  class Reader {
    constructor(text) {
      this.tokens = [...text.matchAll(TOKEN)].map((found) => found[1]);
      this.names = new Map();
      this.depth = 0;
    }
    get next() { return this.tokens[0]; }
    take(...wanted) { return wanted.includes(this.next) && this.tokens.shift(); }
    expect(token) { if (!this.take(token)) this.fail(`“${token}”`); }
    fail(wanted) {
      throw new Unread(`Expected ${wanted}, and found ${this.next === undefined ? "the end" : `“${this.next}”`}.`);
    }

    // Items between commas, up to a closing token, and whether there was a comma.
    items(closing, item) {
      const found = [];
      let comma = false;
      if (++this.depth > 80) throw new Unread("The brackets nest too deeply.");
      while (this.next !== closing) {
        found.push(item());
        if (!this.take(",")) break;
        comma = true;
      }
      if (closing) this.expect(closing);
      else if (this.next !== undefined) this.fail("a comma");
      this.depth--;
      return [found, comma];
    }

    sum() {
      let value = this.product();
      for (let sign; (sign = this.take("+", "-")); ) value = limited(whole(value) + whole(this.product()) * (sign === "+" ? 1n : -1n));
      return value;
    }
    product() {
      let value = this.signed();
      while (this.take("*")) value = limited(whole(value) * whole(this.signed()));
      return value;
    }
    signed() {
      let sign = 1n;
      while (this.take("-")) sign = -sign;
      let value = this.atom();
      if (this.take("**")) {
        const power = whole(this.atom());
        if (power < 0n || power > MOST_BITS) throw new Unread("That power is out of range.");
        value = limited(whole(value) ** power);
      }
      return sign > 0n ? value : typeof value === "number" ? -value : -whole(value);
    }
    atom() {
      if (/^\d/.test(this.next ?? "")) {
        const digits = this.tokens.shift().replaceAll("_", "");
        return digits.includes(".") ? Number(digits) : limited(BigInt(digits));
      }
      if (WORDS.has(this.next)) return WORDS.get(this.tokens.shift());
      if (this.array && this.next === this.array) throw new Unread("A key that is computed from the array is not read here.");
      if (this.names.has(this.next)) return this.names.get(this.tokens.shift());
      if (this.take("[")) return this.items("]", () => this.sum())[0];
      if (this.take("(")) {
        const [found, comma] = this.items(")", () => this.sum());
        return found.length === 1 && !comma ? found[0] : Object.assign(found, { tuple: true });
      }
      if (/^[A-Za-z_]\w*$/.test(this.next ?? "") && this.tokens[1] !== "(") {
        throw new Unread(`“${this.next}” has no value here. Write a number, or a list of numbers or of True and False, in its place.`);
      }
      return this.fail("an integer, a slice, None, ... or a list");
    }

    entry() {
      const part = () => ([":", ",", "]"].includes(this.next) ? null : this.sum());
      if ([",", "]"].includes(this.next)) this.fail("an entry");
      const start = part();
      if (!this.take(":")) return start;
      const stop = part(), step = this.take(":") ? part() : null;
      return { bounds: [start, stop, step] };
    }

    expression() {
      const other = this.tokens.find((token, n) => /^[<>!~&|^%/@.]$/.test(token) || (token === "=" && !NAME.test(this.tokens[n - 1])) || (NAME.test(token) && this.tokens[n + 1] === "("));
      if (other) throw new Unread(`“${other}” is not read here.`);
      while (this.tokens[1] === "=" && this.tokens.includes(";")) {
        const [name] = this.tokens.splice(0, 2);
        if (name.includes(".")) throw new Unread(`“${name} =” is not read here.`);
        this.names.set(name, this.sum());
        this.expect(";");
      }
      if (this.tokens[1] === "=") this.tokens.splice(0, 2); // y = x[...]
      if (!/^[A-Za-z_]/.test(this.next ?? "")) this.fail("an array's name and a key, such as x[0]");
      const [name, ...attributes] = this.tokens.shift().split("."), indexer = attributes.join(".");
      if (!["", "oindex", "vindex"].includes(indexer)) throw new Unread(`“.${indexer}” is not read here.`);
      if (this.names.has(name)) throw new Unread(`The array “${name}” takes no value here, only the shape beside it.`);
      this.array = name;
      this.expect("[");
      if (this.next === "]") this.fail("an entry");
      let [key, tupled] = this.items("]", () => this.entry());
      if (this.next !== undefined) this.fail("the end");
      if (!tupled && key[0]?.tuple) [key, tupled] = [[...key[0]], true];
      if (key.length > 4 * MOST_RANK) throw new Unread("The key has too many entries.");
      return { indexer, key: key.map((own) => (Array.isArray(own) ? array(own) : own)), tupled: tupled && key.length === 1 };
    }
  }

  function whole(value) {
    if (typeof value !== "bigint") throw new Unread("Arithmetic here is on integers only.");
    return value;
  }
  function limited(value) {
    if (value >= 1n << MOST_BITS || -value >= 1n << MOST_BITS) throw new Unread("That integer is too large.");
    return value;
  }

  // A nested list as its shape, its elements in row-major order, and its kind.
  function array(nested) {
    const shape = [];
    let values = [nested];
    while (values.length && values.every(Array.isArray)) {
      if (values.some((row) => row.length !== values[0].length)) break;
      shape.push(BigInt(values[0].length));
      values = values.flat(1);
    }
    if (values.some(Array.isArray)) throw new Unread("The rows of a list differ in length.");
    if (values.some((own) => !["bigint", "boolean", "number"].includes(typeof own))) throw new Unread("A list holds only numbers or booleans.");
    if (values.some((own) => typeof own === "number")) return { shape, values, dtype: "float64" };
    if (values.length && values.every((own) => typeof own === "boolean")) return { shape, values, dtype: "bool" };
    values = values.map(BigInt);
    if (values.some((own) => BigInt.asIntN(64, own) !== own)) throw new Unread("An index in a list has to fit int64.");
    return { shape, values, dtype: "int64" };
  }

  function shape(text) {
    const reader = new Reader(text.replace(/(?<=\d)\s*[x×]\s*(?=\d)|(?<=\d)\s+(?=\d)/g, ",").replace(/^\s*(?:torch\.Size\(\[|[(\[])(.*?)[\])]+\s*$/, "$1"));
    const [lengths] = reader.items(undefined, () => (/^[-\d(]/.test(reader.next) ? reader.sum() : reader.fail("a shape, such as 2, 3, 4")));
    if (lengths.some((own) => typeof own !== "bigint" || own < 0n)) throw new Unread("A shape is whole numbers from 0 up.");
    if (lengths.length > MOST_RANK) throw new Unread(`A shape has at most ${MOST_RANK} axes.`);
    if (lengths.reduce((a, b) => a * (b || 1n), 1n) > 1n << 62n) throw new Unread("That shape has more than 2⁶² elements.");
    return lengths;
  }

  return { expression: (text) => new Reader(text).expression(), shape };
})();
