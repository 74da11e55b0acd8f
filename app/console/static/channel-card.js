// One channel of a recording, summed up: its overall emotion, alerts and most heated moments.

import { element } from "./dom.js";
import { alertText, capital, clock, duration } from "./format.js";
import { colourOf } from "./palette.js";
import { playFrom } from "./recording.js";
import { scoreBars } from "./scores.js";

function shortcuts(title, spans, className, describe) {
  const items = spans.map((span) => {
    const button = element("button", className, describe(span));
    button.title = "Play from here";
    button.onclick = () => playFrom(span.start);
    return element("li", "", button);
  });
  return items.length ? [element("h3", "", title), element("ul", "tags", ...items)] : [];
}

export function channelCard({ name, summary, alerts }, labels) {
  const talk = element("span", "", `${duration(summary.speech_seconds)} of speech`);
  const head = element("div", "card-head", element("h2", "", name), talk);
  const verdict = element(
    "p",
    "verdict",
    element("strong", "", capital(summary.emotion ?? "no speech")),
  );
  const card = element("div", "card channel", head);
  const moment = ({ emotion, start }) => `${capital(emotion)} at ${clock(start)}`;
  card.append(
    element(
      "div",
      "",
      verdict,
      ...shortcuts("Alerts", alerts, "tag alert", alertText),
      ...shortcuts("Most heated moments", summary.heated_moments, "tag", moment),
    ),
  );
  if (summary.emotion) {
    verdict.style.setProperty("--colour", colourOf(summary.emotion, labels));
    verdict.append(element("span", "", "overall"));
    const list = element("ul", "scores");
    scoreBars(list, labels)(summary.scores, summary.emotion);
    card.append(element("div", "", list));
  }
  return card;
}
