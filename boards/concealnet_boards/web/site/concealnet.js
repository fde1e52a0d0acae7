// ConcealNet's C library, compiled to WebAssembly. concealnet.d.ts documents each call.
const READING_BYTES = 24; // sizeof(ConcealNetReading)
const READINGS_PER_SECOND = 5;

export async function load(wasm) {
  if (wasm === undefined) wasm = await read(new URL("concealnet.wasm", import.meta.url));
  return new Model(await WebAssembly.compile(wasm));
}

async function read(url) {
  // Node cannot fetch a file. Unlike an import, getBuiltinModule does not trouble a browser's bundler.
  const files = url.protocol === "file:" && globalThis.process?.getBuiltinModule?.("node:fs/promises");
  if (files) return files.readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new Error(`cannot fetch ${response.url}: ${response.status}`);
  return response.arrayBuffer();
}

export class Model {
  #library;

  constructor(module) {
    this.#library = new Library(module);
  }

  stream(sampleRate) {
    return new Stream(this.#library, sampleRate);
  }

  tracker(sampleRate) {
    return new Tracker(this.#library, sampleRate);
  }
}

/** The C functions, and a stretch of their memory through which audio is copied. */
class Library {
  #address = 0;
  #bytes = 0;
  #views = new Map();

  constructor(module) {
    this.c = new WebAssembly.Instance(module).exports;
    this.c._initialize();
  }

  /** The address of at least `bytes`, which are valid until the next call. */
  reserve(bytes) {
    if (bytes > this.#bytes) {
      const address = bytes < 2 ** 31 ? this.c.malloc(bytes) >>> 0 : 0;
      if (!address) throw new RangeError(`WebAssembly has no room for ${bytes} bytes of audio`);
      this.c.free(this.#address);
      [this.#address, this.#bytes] = [address, bytes];
    }
    return this.#address;
  }

  write(samples, address) {
    this.#memoryLike(samples).set(samples, address / samples.BYTES_PER_ELEMENT);
  }

  read(samples, address) {
    const start = address / samples.BYTES_PER_ELEMENT;
    samples.set(this.#memoryLike(samples).subarray(start, start + samples.length));
    return samples;
  }

  #memoryLike(samples) {
    const Type = isFloat(samples) ? Float32Array : Int16Array;
    // A view becomes empty when the memory grows.
    if (!this.#views.get(Type)?.length) this.#views.set(Type, new Type(this.c.memory.buffer));
    return this.#views.get(Type);
  }
}

/** Owns one C object, whose functions start with `prefix`. */
class Handle {
  #prefix;
  #pointer;

  constructor(library, prefix, sampleRate) {
    this.library = library;
    this.sampleRate = sampleRate;
    this.#prefix = prefix;
    if (sampleRate !== (sampleRate | 0) || !library.c[`${prefix}_size`](sampleRate)) {
      throw new RangeError(`${sampleRate} Hz is not a rate that ConcealNet takes, such as 8000, 16000 or 48000`);
    }
    this.#pointer = library.c[`${prefix}_create`](sampleRate);
    if (!this.#pointer) throw new RangeError("WebAssembly is out of memory; close the streams that have ended");
  }

  get pointer() {
    if (!this.#pointer) throw new Error("this stream is closed");
    return this.#pointer;
  }

  reset() {
    this.library.c[`${this.#prefix}_reset`](this.pointer);
  }

  close() {
    this.library.c[`${this.#prefix}_destroy`](this.#pointer);
    this.#pointer = 0;
  }

  [Symbol.dispose]() {
    this.close();
  }
}

class Stream extends Handle {
  constructor(library, sampleRate) {
    super(library, "concealnet", sampleRate);
  }

  process(audio) {
    const { library } = this;
    const process = isFloat(audio) ? library.c.concealnet_process_float : library.c.concealnet_process;
    const address = library.reserve(audio.byteLength);
    library.write(audio, address);
    process(this.pointer, address, audio.length);
    return library.read(audio, address);
  }

  conceal(out, next) {
    const { library } = this;
    const conceal = isFloat(out) ? library.c.concealnet_conceal_float : library.c.concealnet_conceal;
    if (next && isFloat(next) !== isFloat(out)) throw new TypeError("`next` must have the same type as `out`");
    const address = library.reserve(out.byteLength + (next?.byteLength ?? 0));
    const nextAddress = next ? address + out.byteLength : 0;
    if (next) library.write(next, nextAddress);
    conceal(this.pointer, address, out.length, nextAddress, next?.length ?? 0);
    return library.read(out, address);
  }
}

class Tracker extends Handle {
  constructor(library, sampleRate) {
    super(library, "concealnet_emotion", sampleRate);
  }

  process(audio, synthesized = false) {
    const { library } = this;
    const process = isFloat(audio) ? library.c.concealnet_emotion_process_float : library.c.concealnet_emotion_process;
    const room = Math.floor((audio.length * READINGS_PER_SECOND) / this.sampleRate) + 1;
    const readings = library.reserve(room * READING_BYTES + audio.byteLength);
    const address = readings + room * READING_BYTES;
    library.write(audio, address);
    const length = process(this.pointer, address, audio.length, synthesized, readings, room);
    return Array.from({ length }, (_, index) => readingAt(library.c.memory, readings + index * READING_BYTES));
  }
}

function readingAt(memory, address) {
  const fields = new DataView(memory.buffer, address, READING_BYTES);
  return {
    time: fields.getFloat64(0, true),
    arousal: fields.getFloat32(8, true),
    valence: fields.getFloat32(12, true),
    synthesized: fields.getFloat32(16, true),
    speech: fields.getInt32(20, true) !== 0,
  };
}

function isFloat(samples) {
  if (samples instanceof Float32Array) return true;
  if (samples instanceof Int16Array) return false;
  throw new TypeError("audio must be an Int16Array or a Float32Array");
}
