// A colour for each label. It only ever repeats what a name or a position already says.

const KNOWN = new Map([
  ["anger", "#e5484d"],
  ["boredom", "#22a699"],
  ["disgust", "#69a531"],
  ["fear", "#9d6be6"],
  ["happiness", "#e69c0b"],
  ["neutral", "#8190a8"],
  ["sadness", "#3b8eea"],
]);
const GOLDEN_ANGLE = 137.5; // keeps any number of hues apart

/** `labels` are the model's, so that users' own labels get distinct colours too. */
export function colourOf(label, labels) {
  return KNOWN.get(label) ?? `hsl(${(190 + labels.indexOf(label) * GOLDEN_ANGLE) % 360} 60% 52%)`;
}
