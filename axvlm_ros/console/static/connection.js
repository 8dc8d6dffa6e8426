// The `events` socket: what the console tells the page, and the page's requests.

const LOST_AFTER_MS = 7000; // The console sends its state at least every 2 s.
const RETRY_MS = 1000;
const LOST =
  'The console does not answer. Check that `axvlm console` is running; this page reconnects by itself.';
const REFUSED = 'The console wants its token. Open the address that it printed when it started.';

export function openSocket(path) {
  const url = new URL(path, location.href);
  url.protocol = url.protocol.replace('http', 'ws');
  return new WebSocket(url);
}

/** Close it, and hear no more of it: over a dead link, the closing itself takes minutes. */
export function abandon(socket) {
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
}

/**
 * Emits the console's 'state', 'reading' and 'entry', and also 'lost' and 'reset'.
 * At a reset, forget all entries and readings: the console may be a new one, and it resends its past.
 */
export class Connection {
  /** The latest that the console sent, even while it is lost. */
  state = null;
  isOpen = false;
  /** Why it is not open. Empty until the first attempt has failed. */
  problem = '';
  /** When it last opened, on the console's clock. */
  openedAt = 0;
  #events = new EventTarget();
  #socket;
  #watchdog;
  #clockOffset = 0;
  #replies = new Map();
  #nextId = 1;

  /** Seconds on the console's clock. */
  get now() {
    return performance.now() / 1000 + this.#clockOffset;
  }

  get isReady() {
    return this.isOpen && this.state.node.status === 'ready';
  }

  on(type, listener) {
    this.#events.addEventListener(type, (event) => listener(event.detail));
  }

  open() {
    this.#socket = openSocket('events');
    this.#socket.onmessage = (event) => this.#onMessage(JSON.parse(event.data));
    this.#socket.onclose = () => this.#onLost();
    this.#restartWatchdog();
  }

  /** Resolves with the reply, whose `error` is empty or plain words. It never rejects. */
  async request(type, fields) {
    if (!this.isOpen) return { error: this.problem || LOST };
    const id = this.#nextId++;
    this.#socket.send(JSON.stringify({ ...fields, type, id }));
    return new Promise((resolve) => this.#replies.set(id, resolve));
  }

  #onMessage(message) {
    this.#restartWatchdog();
    this.#clockOffset = message.now - performance.now() / 1000;
    if (message.type === 'reply') {
      this.#replies.get(message.to)?.(message);
      this.#replies.delete(message.to);
      return;
    }
    if (message.type === 'state') {
      this.state = message;
      if (!this.isOpen) {
        this.isOpen = true;
        this.problem = '';
        this.openedAt = message.now;
        this.#emit('reset');
      }
    }
    if (this.isOpen) this.#emit(message.type, message);
  }

  async #onLost() {
    clearTimeout(this.#watchdog);
    abandon(this.#socket);
    this.isOpen = false;
    this.problem ||= LOST;
    const error = 'The console was lost before it replied, so this may not have been done.';
    this.#replies.forEach((resolve) => resolve({ error }));
    this.#replies.clear();
    this.#emit('lost');

    // A socket does not tell why it failed.
    const options = { cache: 'no-store', signal: AbortSignal.timeout(LOST_AFTER_MS) };
    const response = await fetch('.', options).catch(() => null);
    this.problem = response?.status === 401 ? REFUSED : LOST;
    setTimeout(() => this.open(), RETRY_MS);
  }

  #restartWatchdog() {
    clearTimeout(this.#watchdog);
    this.#watchdog = setTimeout(() => this.#onLost(), LOST_AFTER_MS);
  }

  #emit(type, detail) {
    this.#events.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
