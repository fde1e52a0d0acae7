/// <reference lib="esnext.disposable" />

/** Mono audio: 16-bit, or floats within about ±1. */
export type Samples = Int16Array | Float32Array;

/** Compiles concealnet.wasm: from the bytes given, or else from beside this module. */
export function load(wasm?: BufferSource): Promise<Model>;

/** The concealer and the emotion model that were compiled in. */
export class Model {
  /** For an AudioWorklet, which cannot fetch or wait. */
  constructor(module: WebAssembly.Module);
  /** A new call. Throws a RangeError for a rate that the library does not take. */
  stream(sampleRate: number): Stream;
  /** A new call's arousal and valence. */
  tracker(sampleRate: number): Tracker;
}

/** One call, in packets of any length. It adds no delay. */
export interface Stream extends Disposable {
  /** Takes received audio, in place. It stays as it is, apart from a cross-fade of at most 5 ms after a gap. */
  process<T extends Samples>(audio: T): T;
  /**
   * Fills `out` in place of lost audio. Give `next` if the packet right after it has arrived: the gap is then concealed
   * from both sides. Hand that packet to `process` afterwards, as usual.
   */
  conceal<T extends Samples>(out: T, next?: T | null): T;
  /** Makes this equal to a new stream. */
  reset(): void;
  /** Frees its memory, which the garbage collector does not. `using` calls it. */
  close(): void;
}

export interface Tracker extends Disposable {
  /** Returns the readings that this audio completes, one for each 200 ms. `synthesized` marks concealed audio. */
  process(audio: Samples, synthesized?: boolean): Reading[];
  reset(): void;
  close(): void;
}

/** How the voice sounded in the 200 ms that end `time` seconds into the call. */
export interface Reading {
  time: number;
  /** From -1 to 1, like `valence`. Both mean little where `speech` is false. */
  arousal: number;
  valence: number;
  speech: boolean;
  /** The share of the audio that was concealed. */
  synthesized: number;
}
