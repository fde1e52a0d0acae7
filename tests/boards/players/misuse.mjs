// Floats, growing memory and bad calls, through the module in the folder that is given.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const site = process.argv[2];
const { load } = await import(pathToFileURL(`${site}/concealnet.js`));
const model = await load(readFileSync(`${site}/concealnet.wasm`));
const tone = Float32Array.from({ length: 3200 }, (_, index) => 0.3 * Math.sin(index * 0.08));

const [floats, integers] = [model.stream(16000), model.stream(16000)];
assert.deepEqual(floats.process(tone.slice()), tone);
integers.process(Int16Array.from(tone, (sample) => Math.round(sample * 32768)));
const crowd = Array.from({ length: 100 }, () => model.stream(48000)); // The memory has to grow.
const concealed = floats.conceal(new Float32Array(320));
assert.ok(Math.max(...concealed) > 0.2);
integers.conceal(new Int16Array(320)).forEach((sample, at) => assert.ok(Math.abs(sample / 32768 - concealed[at]) < 0.01));
assert.equal(model.tracker(16000).process(new Float32Array(16000)).length, 5);

for (const rate of [12345, 16000.5, "16000", undefined, 2 ** 32 + 16000]) assert.throws(() => model.stream(rate), RangeError);
for (const audio of [[0, 0], new Uint8Array(4), new Float64Array(4), 320]) assert.throws(() => floats.conceal(audio), TypeError);
assert.throws(() => floats.conceal(new Float32Array(4), new Int16Array(4)), TypeError);
crowd[0].close();
crowd[0].close();
assert.throws(() => crowd[0].process(tone), /closed/);

let ended;
{
  using stream = model.stream(16000);
  ended = stream;
}
assert.throws(() => ended.process(tone), /closed/);
