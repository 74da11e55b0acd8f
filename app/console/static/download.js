// Saving an analysis as JSON, or its windows as CSV.

const FIELDS = ["channel", "start", "end", "emotion", "confidence", "arousal", "valence"];

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function cell(value) {
  if (typeof value === "number") return value;
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

function save(name, type, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

const stem = ({ source }) => source.replace(/\.[^.]*$/, "") || "analysis";

export function saveJson(analysis) {
  save(`${stem(analysis)}.json`, "application/json", JSON.stringify(analysis));
}

export function saveCsv(analysis, labels) {
  const header = ["source", ...FIELDS, ...labels.map((label) => `score_${label}`)];
  const rows = analysis.windows.map((heard) => [
    analysis.source,
    ...FIELDS.map((field) => heard[field]),
    ...labels.map((label) => heard.scores[label]),
  ]);
  const lines = [header, ...rows].map((row) => `${row.map(cell).join(",")}\r\n`);
  save(`${stem(analysis)}.csv`, "text/csv", `\ufeff${lines.join("")}`); // the mark tells Excel UTF-8
}
