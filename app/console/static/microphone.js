// The microphone, at the device's own rate, and what to tell a user who cannot have it.

const REMEDIES = new Map([
  [
    "NotAllowedError",
    "The microphone is blocked. Allow it for this site, from the icon beside the address bar, and start again.",
  ],
  ["NotFoundError", "No microphone was found. Plug one in and start again."],
  [
    "NotReadableError",
    "The microphone could not be opened. Close other programs that use it and start again.",
  ],
]);

export const INSECURE = isSecureContext
  ? ""
  : "Browsers offer the microphone only on HTTPS or localhost. Open this page through one of them; File and Calls work as they are.";

// Clean-up meant for calls would change the very qualities of the voice that are scored.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };

/** `onChunk({samples, peak})` is called `chunksPerSecond` times a second until `close()`. */
export async function openMicrophone({ chunksPerSecond, onChunk, onLost }) {
  const context = new AudioContext(); // made within the click, or Safari leaves it suspended
  let media, capture;
  const close = () => {
    if (capture) capture.port.onmessage = null;
    media?.getTracks().forEach((track) => track.stop());
    if (context.state !== "closed") context.close();
  };
  try {
    await context.audioWorklet.addModule("capture-worklet.js");
    media = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
    capture = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
      numberOfOutputs: 0,
      processorOptions: { chunksPerSecond },
    });
    context.createMediaStreamSource(media).connect(capture);
  } catch (error) {
    close();
    throw new Error(REMEDIES.get(error.name) ?? `The microphone failed: ${error.message}`);
  }
  capture.port.onmessage = ({ data }) => onChunk(data);
  media.getAudioTracks()[0].onended = onLost;
  return { sampleRate: context.sampleRate, close };
}
