// The page's tones, and what this browser has acknowledged. An acknowledgement is never sent anywhere.
import { $ } from "./dom.js";

// Most urgent first. Only the first that applies is sounded.
const TONES = {
  high: { frequencyHz: 2200, pulseCount: 5, periodMs: 1000 },
  low: { frequencyHz: 1500, pulseCount: 2, periodMs: 1000 },
  silentUnit: { frequencyHz: 660, pulseCount: 3, periodMs: 3000 },
  noConnection: { frequencyHz: 440, pulseCount: 1, periodMs: 10000 },
};
const acknowledged = new Set(JSON.parse(sessionStorage.getItem("acknowledged") ?? "[]"));
let audio = null;
let last = { name: null, timeMs: 0 };

// An alarm needs acknowledging again when it rises, when its gas returns, and when it stops being a bump test.
export const getAlarmKey = (alarm) => [alarm.unit, alarm.start_s, alarm.text, alarm.onset_count, alarm.is_bump_test];

export const isAcknowledged = (key) => acknowledged.has(JSON.stringify(key));

export function acknowledge(keys) {
  for (const key of keys) acknowledged.add(JSON.stringify(key));
  sessionStorage.setItem("acknowledged", JSON.stringify([...acknowledged]));
}

// Browsers allow sound only after a tap or a key.
function allowSound() {
  audio ??= new AudioContext();
  audio.resume();
}
addEventListener("click", allowSound);
addEventListener("keydown", allowSound);
$("sound").onclick = () => {
  allowSound();
  playPulses(880, 1);
};

function playPulses(frequencyHz, pulseCount) {
  for (let pulse = 0; pulse < pulseCount; pulse++) {
    const [tone, startS] = [new OscillatorNode(audio, { type: "square", frequency: frequencyHz }), audio.currentTime];
    tone.connect(new GainNode(audio, { gain: 0.25 })).connect(audio.destination);
    tone.start(startS + 0.2 * pulse);
    tone.stop(startS + 0.2 * pulse + 0.12);
  }
}

// `names` are the keys of TONES that apply now.
export function playMostUrgent(names) {
  const isRunning = audio?.state === "running";
  $("sound").hidden = isRunning;
  const name = Object.keys(TONES).find((key) => names.includes(key));
  if (!isRunning || !name) return;
  const { frequencyHz, pulseCount, periodMs } = TONES[name];
  if (name === last.name && Date.now() - last.timeMs < periodMs) return;
  last = { name, timeMs: Date.now() };
  playPulses(frequencyHz, pulseCount);
  navigator.vibrate?.(200 * pulseCount);
}
