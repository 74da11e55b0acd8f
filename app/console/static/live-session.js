// One stretch of listening: the microphone, streamed to the server until it stops or fails.

import { openStream, request } from "./api.js";
import { openMicrophone } from "./microphone.js";
import { PEAKS_PER_SECOND } from "./timeline.js";

const LOST = "The connection to the server was lost. Start the microphone again once it is back.";
const UNPLUGGED = "The microphone was disconnected.";
const BACKLOG_SECONDS = 10; // more unsent audio than this, and the link is as good as dead
const SUMMARY_WAIT_MS = 10_000;

/**
 * Streams until `signal` aborts, passing on each chunk's peak and each event. Resolves after
 * the summary; rejects with a message for the user. The microphone is released either way.
 */
export async function listen({ model, signal, onPeak, onEvent }) {
  let socket, fail;
  const failed = new Promise((_, reject) => (fail = (message) => reject(new Error(message))));
  const microphone = await openMicrophone({
    chunksPerSecond: PEAKS_PER_SECOND,
    onLost: () => fail(UNPLUGGED),
    onChunk({ samples, peak }) {
      if (socket?.readyState !== WebSocket.OPEN) return;
      if (socket.bufferedAmount > BACKLOG_SECONDS * 2 * microphone.sampleRate) fail(LOST);
      socket.send(samples);
      onPeak(peak);
    },
  });

  function stop() {
    microphone.close();
    if (socket.readyState !== WebSocket.OPEN) return socket.close();
    socket.send(JSON.stringify({ type: "stop" }));
    setTimeout(fail, SUMMARY_WAIT_MS, LOST);
  }

  function stream(resolve) {
    let ready, summary, refusal;
    const format = { sample_rate: microphone.sampleRate, encoding: "s16le" };
    socket = openStream({ model, ...format });
    socket.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (event.type === "ready") ready = true;
      if (event.type === "summary") summary = true;
      if (event.type === "error") refusal = `The server ended the stream: ${event.message}`;
      onEvent(event);
    };
    socket.onclose = () => {
      if (refusal) fail(refusal);
      else if (summary || (signal.aborted && !ready)) resolve();
      else fail(LOST);
    };
    signal.addEventListener("abort", stop);
  }

  try {
    // A refused WebSocket gives a page no reason, so a plain request checks the key first.
    await Promise.race([request("v1/models"), failed]);
    if (!signal.aborted) await Promise.race([new Promise(stream), failed]);
  } finally {
    signal.removeEventListener("abort", stop);
    microphone.close();
    socket?.close();
  }
}
