// See tests/boards/bindings.py. This takes the site's folder first.
import { readFileSync, writeFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [site, rate, sides, file, ...words] = process.argv.slice(2);
const lengths = words.map(Number);
const { load } = await import(pathToFileURL(`${site}/concealnet.js`));
const model = await load(readFileSync(`${site}/concealnet.wasm`));
const [stream, tracker] = [model.stream(Number(rate)), model.tracker(Number(rate))];
const input = new Int16Array(Uint8Array.from(readFileSync(file)).buffer);
const rounds = [input.slice(), input.slice()];

for (const pcm of rounds) {
  let at = 0;
  lengths.forEach((length, index) => {
    const packet = pcm.subarray(at, (at += Math.abs(length)));
    const next = sides === "2" && lengths[index + 1] > 0 ? pcm.subarray(at, at + lengths[index + 1]) : null;
    if (length < 0) stream.conceal(packet, next);
    else stream.process(packet);
    for (const { time, synthesized, arousal, valence, speech } of tracker.process(packet, length < 0)) {
      if (pcm === rounds[1]) console.log([time, synthesized, arousal, valence, Number(speech)].join(" "));
    }
  });
  stream.reset();
  tracker.reset();
}
writeFileSync(file, Int16Array.from(rounds.flatMap((pcm) => [...pcm])));
