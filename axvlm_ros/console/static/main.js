// Makes the page's parts, and joins them.

import { AskBar } from './ask_bar.js';
import { Cameras } from './cameras.js';
import { Connection } from './connection.js';
import { Feed } from './feed.js';
import { Health } from './health.js';
import { ParametersDialog } from './parameters_dialog.js';
import { Review } from './review.js';
import { SaveDialog } from './save_dialog.js';
import { Status } from './status.js';
import { WatchDialog } from './watch_dialog.js';
import { Watches } from './watches.js';

const TICK_MS = 250;

const connection = new Connection();
const saveDialog = new SaveDialog(connection);
const watchDialog = new WatchDialog(connection);
const parametersDialog = new ParametersDialog(connection);
const save = (entry) => saveDialog.open(entry);

const status = new Status(connection);
const cameras = new Cameras(connection);
const review = new Review(connection);
const askBar = new AskBar(connection, cameras, () => review.close());
const feed = new Feed(connection, { save, show: (entry) => review.open(entry) });
const watches = new Watches(connection, { save, edit: (watch) => watchDialog.open(watch) });
new Health(connection);

document.querySelector('#add-watch').addEventListener('click', () => watchDialog.open());
document.querySelector('#show-parameters').addEventListener('click', () => parametersDialog.open());
for (const closer of document.querySelectorAll('[data-close]')) {
  closer.addEventListener('click', () => closer.closest('dialog').close());
}

/** Redraw what changes with time alone, such as ages and plots. */
function tick() {
  if (document.hidden) return;
  for (const part of [status, cameras, review, askBar, feed, watches]) part.tick();
}

setInterval(tick, TICK_MS);
document.addEventListener('visibilitychange', tick);
connection.open();
