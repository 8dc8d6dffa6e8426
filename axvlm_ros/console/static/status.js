// Whether the console and the node are there: the top bar, and the banner under it.

import { announce, el, setText } from './dom.js';

const FIRST_REPORT = 2; // Seconds that the console may need to hear from a node that is well.
const NODE = {
  ready: { level: 'ok', label: 'Ready' },
  loading: { level: 'warn', label: 'Loading', title: 'The node is not ready yet.' },
  inactive: { level: 'warn', label: 'Inactive', title: 'The node is inactive.' },
  absent: { level: 'error', label: 'No node', title: 'The node is absent.' },
  silent: { level: 'error', label: 'Node silent', title: 'The node is silent.' },
  failed: { level: 'error', label: 'Model failed', title: 'The model failed to load.' },
  incompatible: { level: 'error', label: 'Incompatible', title: 'The node cannot be followed.' },
};
const CONNECTING = { level: 'warn', label: 'Connecting' };
const LOST = { level: 'error', label: 'Console lost', title: 'Nothing here is live.' };
const RESTARTED = {
  ...NODE.ready,
  title: 'The node has restarted.',
  message: 'Its watches are again those that it starts with.',
};

/** The console puts commands in backticks. */
function withCode(message) {
  return message.split('`').map((part, index) => (index % 2 ? el('code', part) : part));
}

export class Status {
  #connection;
  #pill = document.querySelector('#status');
  #banner = document.querySelector('#banner');
  #dismiss = this.#banner.querySelector('button');
  /** The last run of the node that the user knows of. */
  #knownRun = null;
  #shown = CONNECTING;
  #message = '';

  constructor(connection) {
    this.#connection = connection;
    connection.on('reset', () => (this.#knownRun = null));
    connection.on('state', ({ node }) => this.#onNode(node));
    connection.on('lost', () => this.tick());
    this.#dismiss.addEventListener('click', () => {
      this.#knownRun = connection.state.node.run;
      this.tick();
    });
  }

  tick() {
    const { isOpen, isReady, now, openedAt, problem, state } = this.#connection;
    if (!isOpen) {
      this.#show(problem ? LOST : CONNECTING, problem);
    } else if (!isReady && now - openedAt < FIRST_REPORT) {
      this.#show(CONNECTING, '');
    } else if (isReady && state.node.run > this.#knownRun) {
      this.#show(RESTARTED, RESTARTED.message);
    } else {
      this.#show(NODE[state.node.status], state.node.message);
    }
  }

  #onNode(node) {
    if (node.status !== 'absent') this.#knownRun ??= node.run;
    setText(document.querySelector('#node-name'), node.name);
    setText(document.querySelector('#model'), node.model ?? '');
    this.tick();
  }

  #show(status, message) {
    if (message !== this.#message)
      this.#banner.querySelector('span').replaceChildren(...withCode(message));
    this.#message = message;
    if (status === this.#shown) return;
    this.#shown = status;
    this.#pill.textContent = status.label;
    this.#pill.dataset.level = status.level;
    this.#banner.hidden = !status.title;
    this.#banner.dataset.level = status === RESTARTED ? 'warn' : status.level;
    this.#banner.querySelector('strong').textContent = status.title ?? '';
    this.#dismiss.hidden = status !== RESTARTED;
    document.title = `${status.label} · axvlm console`;
    announce(status.title ? `${status.title} ${message}` : status.label);
  }
}
