// The outline of a recording's waveform.

import { PEAKS_PER_SECOND } from "./timeline.js";

const RATE = 8000;
const BLOCK = RATE / PEAKS_PER_SECOND;
const PEAKS_PER_TASK = 10_000; // a few milliseconds of work, then the page may draw

/** One array of peaks for each channel. Rejects if the browser cannot decode the file. */
export async function readPeaks(file) {
  const audio = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await file.arrayBuffer());
  const channels = [];
  for (let channel = 0; channel < audio.numberOfChannels; channel++) {
    const samples = audio.getChannelData(channel);
    const peaks = new Float32Array(Math.floor(samples.length / BLOCK));
    for (let index = 0; index < peaks.length; index += PEAKS_PER_TASK) {
      fillPeaks(peaks.subarray(index, index + PEAKS_PER_TASK), samples.subarray(index * BLOCK));
      await new Promise((resolve) => setTimeout(resolve));
    }
    channels.push(peaks);
  }
  return channels;
}

function fillPeaks(peaks, samples) {
  for (let index = 0; index < peaks.length; index++) {
    let peak = 0;
    for (let i = index * BLOCK; i < (index + 1) * BLOCK; i++) {
      const size = Math.abs(samples[i]);
      if (size > peak) peak = size;
    }
    peaks[index] = peak;
  }
}
