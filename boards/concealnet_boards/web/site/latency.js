// `node latency.js` times each 6.25 ms frame, under the loss that `concealnet bench latency` uses.
import { readFile } from "node:fs/promises";
import { load } from "./concealnet.js";

const [RATE, FRAME_SAMPLES, PACKET_SAMPLES, FRAMES] = [16000, 100, 320, 20000];
const [STAYS_LOST, STAYS_RECEIVED] = [0.5, 0.9];

const stream = (await load(await readFile(new URL("concealnet.wasm", import.meta.url)))).stream(RATE);
const sawtooth = Int16Array.from({ length: RATE }, (_, index) => (index % 107) * 100 - 5300);
const frame = new Int16Array(FRAME_SAMPLES);

function microseconds() {
  const took = { received: [], "first lost": [], "later lost": [] };
  for (let at = 0, lost = false; at < FRAMES * FRAME_SAMPLES; at += FRAME_SAMPLES) {
    const wasLost = lost;
    if (at % PACKET_SAMPLES < FRAME_SAMPLES) lost = Math.random() < (lost ? STAYS_LOST : 1 - STAYS_RECEIVED);
    frame.set(sawtooth.subarray(at % RATE, (at % RATE) + FRAME_SAMPLES));
    const start = performance.now();
    if (lost) stream.conceal(frame);
    else stream.process(frame);
    took[!lost ? "received" : wasLost ? "later lost" : "first lost"].push((performance.now() - start) * 1000);
  }
  return took;
}

microseconds(); // Lets the JIT compiler settle.
console.log("Times are in microseconds. A frame's deadline is 6250.");
for (const [kind, times] of Object.entries(microseconds())) {
  times.sort((a, b) => a - b);
  const [p50, p99] = [0.5, 0.99].map((share) => times[Math.round(share * (times.length - 1))].toFixed(1));
  console.log(`${kind.padEnd(10)}  p50 ${p50.padStart(6)}  p99 ${p99.padStart(6)}`);
}
