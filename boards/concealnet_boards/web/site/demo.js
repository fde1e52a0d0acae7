// The page's controls and its picture. The audio itself is handled in demo-worklet.js.
const SHOWN_PACKETS = 150;

const { play, loss, percent, conceal, file } = document.forms[0].elements;
const [scope, status, failure] = ["scope", "status", "failure"].map((id) => document.getElementById(id));
const context = new AudioContext({ sampleRate: 48000 });
const shown = [];
let source = null;
let sent = 0;
let lost = 0;

async function fetchBytes(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name}: ${response.status} ${response.statusText}`);
  return response.arrayBuffer();
}

async function loop(bytes, line) {
  const buffer = await context.decodeAudioData(bytes);
  failure.textContent = "";
  source?.stop();
  source = new AudioBufferSourceNode(context, { buffer, loop: true });
  source.connect(line);
  source.start();
}

function record(packet) {
  sent += 1;
  lost += packet.fate === "received" ? 0 : 1;
  shown.push(packet);
  if (shown.length > SHOWN_PACKETS) shown.shift();
  status.textContent = `${lost} of ${sent} packets lost`;
}

function draw() {
  const pen = scope.getContext("2d");
  const style = getComputedStyle(scope);
  const width = scope.width / SHOWN_PACKETS;
  pen.clearRect(0, 0, scope.width, scope.height);
  shown.forEach(({ fate, peak }, index) => {
    const height = Math.max(Math.sqrt(peak) * scope.height, 4);
    pen.fillStyle = style.getPropertyValue(`--${fate}`);
    pen.fillRect(index * width, (scope.height - height) / 2, width - 2, height);
  });
  requestAnimationFrame(draw);
}

function showFailure(error) {
  failure.textContent = `Cannot play: ${error.message}`;
}

async function start() {
  status.textContent = "Loading";
  await context.suspend();
  await context.audioWorklet.addModule("demo-worklet.js");
  const line = new AudioWorkletNode(context, "lossy-line", {
    channelCount: 1,
    channelCountMode: "explicit",
    outputChannelCount: [1],
    processorOptions: { wasm: await fetchBytes("concealnet.wasm") },
  });
  line.port.onmessage = ({ data }) => record(data);
  line.onprocessorerror = showFailure;
  line.connect(context.destination);
  await loop(await fetchBytes("speech.flac"), line);

  loss.oninput = conceal.oninput = () => {
    line.parameters.get("loss").value = loss.value / 100;
    line.parameters.get("conceal").value = Number(conceal.checked);
    percent.value = `${loss.value}%`;
  };
  loss.oninput();
  file.onchange = () => file.files[0]?.arrayBuffer().then((bytes) => loop(bytes, line)).catch(showFailure);
  play.onclick = () => (context.state === "running" ? context.suspend() : context.resume());
  context.onstatechange = () => (play.textContent = context.state === "running" ? "Pause" : "Play");
  play.disabled = false;
  status.textContent = "Ready";
  draw();
}

start().catch(showFailure);
