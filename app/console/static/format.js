// Numbers and labels as people read them.

export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const pad = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}`;
}

export const duration = (seconds) => (seconds < 60 ? `${seconds.toFixed(1)} s` : clock(seconds));
export const percent = (share) => `${Math.round(share * 100)}%`;
export const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
export const capital = (label) => label.charAt(0).toUpperCase() + label.slice(1);
export const alertText = (alert) => `${capital(alert.rule)} at ${clock(alert.end)}`;
