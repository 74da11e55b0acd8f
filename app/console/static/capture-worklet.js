// Runs on the audio thread: turns the microphone into chunks of 16-bit samples, with their peak.

class Capture extends AudioWorkletProcessor {
  constructor({ processorOptions }) {
    super();
    this.samples = new Int16Array(Math.round(sampleRate / processorOptions.chunksPerSecond));
    this.filled = 0;
    this.peak = 0;
  }

  process([[input = []]]) {
    for (const sample of input) {
      this.peak = Math.max(this.peak, Math.abs(sample));
      this.samples[this.filled++] = Math.round(Math.max(-1, Math.min(1, sample)) * 32767);
      if (this.filled === this.samples.length) {
        this.port.postMessage({ samples: this.samples, peak: this.peak });
        this.filled = this.peak = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
