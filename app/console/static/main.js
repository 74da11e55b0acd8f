// Starts the console: the choice of view and the choice of model.

import { request } from "./api.js";
import * as calls from "./calls.js";
import { byId, notify } from "./dom.js";
import * as file from "./file.js";
import * as live from "./live.js";

const RETRY_MS = 2000;

function showView() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === current ? "page" : null;
    byId(`${link.hash.slice(1)}-view`).hidden = link !== current;
  }
  document.title = `${current.textContent} · Timbrel`;
  byId("model-choice").hidden = current.hash === "#calls";
  calls.watch(current.hash === "#calls");
}

function offerModels({ models, default: initial }) {
  const select = byId("model");
  select.append(...models.map(({ name }) => new Option(name, name, false, name === initial)));
  select.disabled = false;
  select.onchange = () => {
    const model = models[select.selectedIndex];
    select.title = model.description;
    live.useModel(model);
    file.useModel(model);
  };
  select.onchange();
  calls.useModels(models);
}

async function connect() {
  try {
    offerModels(await request("v1/models"));
    notify(byId("server-notice"));
  } catch (error) {
    notify(byId("server-notice"), error.message);
    setTimeout(connect, RETRY_MS);
  }
}

addEventListener("hashchange", showView);
showView();
connect();
