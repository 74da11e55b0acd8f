// The Calls view: the server's own ranking of its calls, fetched every second while it is shown.

import { request } from "./api.js";
import { CallRow, heatWord } from "./call-row.js";
import { byId, notify, setText } from "./dom.js";

const POLL_MS = 1000;
const [LIVE_LIMIT, ENDED_LIMIT] = [500, 10];

let labelsByModel = new Map();
let watcher = null;

/** Returns a function that makes `list` show these calls, moving as few rows as it can. */
function callList(list) {
  const rows = new Map();
  return (calls) => {
    const wanted = new Set(calls.map((call) => call.stream_id));
    for (const [id, row] of rows) {
      if (wanted.has(id)) continue;
      row.node.remove();
      row.sparkline.dispose();
      rows.delete(id);
    }
    calls.forEach((call, index) => {
      if (!rows.has(call.stream_id)) rows.set(call.stream_id, new CallRow());
      const row = rows.get(call.stream_id);
      row.show(call, labelsByModel.get(call.model) ?? []);
      if (list.children[index] !== row.node)
        list.insertBefore(row.node, list.children[index] ?? null);
    });
  };
}

const [showLive, showEnded] = [callList(byId("live-calls")), callList(byId("ended-calls"))];

async function refresh() {
  const [{ calls: live }, { calls: ended }] = await Promise.all([
    request(`v1/calls?state=live&limit=${LIVE_LIMIT}`),
    request(`v1/calls?state=ended&limit=${ENDED_LIMIT}`),
  ]);
  showLive(live);
  showEnded(ended);
  setText(byId("live-count"), live.length + (live.length === LIVE_LIMIT ? "+" : ""));
  setText(byId("heated-count"), live.filter(({ heat }) => heatWord(heat) === "Heated").length);
  setText(byId("alerted-count"), live.filter((call) => call.alert_count).length);
  byId("no-calls").hidden = live.length > 0;
  byId("ended-title").hidden = ended.length === 0;
}

async function poll({ signal }) {
  while (!signal.aborted) {
    if (!document.hidden) {
      const problem = await refresh().catch(
        (error) => `${error.message} This list is out of date; trying again.`,
      );
      notify(byId("calls-notice"), problem);
      byId("live-calls").classList.toggle("stale", Boolean(problem));
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

export function watch(watching) {
  watcher?.abort();
  if (watching) poll((watcher = new AbortController()));
}

export function useModels(models) {
  labelsByModel = new Map(models.map(({ name, labels }) => [name, labels]));
}
