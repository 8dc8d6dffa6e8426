// One watch: its question, its state and its plot.

import { button, el, icon, setText } from './dom.js';
import { isSavable } from './entry_card.js';
import { Plot } from './plot.js';
import { Readings } from './readings.js';

const STATES = new Map([
  [true, 'Yes'],
  [false, 'No'],
  [null, 'Cannot see'],
]);
const UNSURE = 'Unsure: between the thresholds, it keeps its state.';
const NO_REASON = 'The node has not yet said why.';

export class WatchCard {
  readings = new Readings();
  #watch = null;
  /** Its latest answer that can be saved. */
  #entry = null;
  #plot = new Plot();
  #question = el('p.question', { dir: 'auto' });
  #state = el('strong');
  #probability = el('span.number');
  #note = el('p.note');
  #facts = el('p.hint');
  #save;

  constructor(name, { edit, save }) {
    this.#save = button('button.quiet', () => save(this.#entry), icon('save'), 'Save as test');
    const editor = button(
      'button.quiet',
      () => edit(this.#watch),
      { 'aria-label': `Edit ${name}` },
      icon('edit'),
      'Edit',
    );
    this.element = el(
      'li.watch.panel',
      { 'data-name': name },
      el('header', el('h3', name), this.#probability, el('p.state', icon('blind'), this.#state)),
      this.#question,
      this.#plot.element,
      this.#note,
      el('footer', this.#facts, editor, this.#save),
    );
  }

  set watch(watch) {
    // Readings of another wording or camera say nothing of this one.
    if (watch.question !== this.#watch?.question || watch.camera !== this.#watch.camera)
      this.restart();
    this.#watch = watch;
    this.readings.period = watch.period;
    setText(this.#question, watch.question);
    setText(this.#facts, [watch.camera, `every ${watch.period} s`].filter(Boolean).join(' · '));
  }

  restart() {
    this.readings.clear();
    this.#entry = null;
  }

  offer(entry) {
    if (isSavable(entry) && entry.question === this.#watch.question) this.#entry = entry;
  }

  /** `outage` says why no reading can be believed; `health` is the node's word on this watch. */
  draw(now, outage, health) {
    const reading = outage ? { state: null, probability: null } : this.readings.at(now);
    const { state, probability, problem } = reading;
    const { on_above, off_below } = this.#watch;
    const isUnsure = probability !== null && probability > off_below && probability <= on_above;
    const told = (level) => (health?.level === level ? health.message : '');

    this.element.dataset.state = state;
    setText(this.#state, STATES.get(state));
    setText(this.#probability, probability === null ? '' : probability.toFixed(2));
    if (state === null) setText(this.#note, outage || told('error') || problem || NO_REASON);
    else setText(this.#note, told('warn') || (isUnsure ? UNSURE : ''));
    this.#save.disabled = !this.#entry;
    this.#save.title = this.#entry ? '' : 'Waiting for the model’s next answer';
    this.#plot.draw(this.readings, this.#watch, now);
  }
}
