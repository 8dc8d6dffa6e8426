// The form that asks, finds and recalls.

import { announce, setText } from './dom.js';
import { answerOf, splitList } from './words.js';

const VERBS = { find: 'Find', recall: 'Recall' };
const EXAMPLES = { yes_no: 'e.g. Is there a person?', choices: 'e.g. Which room is this?' };

export class AskBar {
  #connection;
  #cameras;
  #form = document.querySelector('#ask');
  #fields = this.#form.elements;
  #error = this.#form.querySelector('.error');
  /** The id of this page's latest request, until it is answered. */
  #awaited = null;
  /** The last that was heard of a request from a console's page. It may come before the reply. */
  #heard = null;

  constructor(connection, cameras, onUse) {
    this.#connection = connection;
    this.#cameras = cameras;
    connection.on('entry', (entry) => this.#onEntry(entry));
    connection.on('lost', () => this.#await(null));
    this.#form.addEventListener('change', () => this.tick());
    this.#form.addEventListener('input', () => setText(this.#error, ''));
    this.#form.addEventListener('submit', (event) => {
      event.preventDefault();
      onUse();
      this.#send();
    });
    this.#fields.cancel.addEventListener('click', () => this.#cancel());
    this.#fields.region.addEventListener('click', () => {
      onUse();
      const { region } = cameras.selected;
      if (region.box) region.clear();
      else region.start();
    });
    cameras.element.addEventListener('regionchange', () => this.tick());
    cameras.element.addEventListener('regiondone', () => this.#fields.question.focus());
    this.tick();
  }

  tick() {
    const { mode, question, region, send } = this.#fields;
    const camera = this.#cameras.selected;
    for (const field of this.#form.querySelectorAll('[data-modes]')) {
      field.hidden = field.disabled = !field.dataset.modes.split(' ').includes(mode.value);
    }
    region.hidden ||= !camera;
    question.required = mode.value !== 'text';
    question.placeholder = EXAMPLES[mode.value] ?? this.#connection.state?.default_question ?? '';
    setText(send, VERBS[mode.value] ?? 'Ask');
    setText(region.querySelector('span'), camera?.region.box ? 'Clear region' : 'Region');
    setText(document.querySelector('#ask-hint'), this.#hint(mode.value, camera));
    this.#cameras.element.classList.toggle('without-region', mode.value in VERBS);
  }

  #hint(mode, camera) {
    if (mode === 'find') return 'Leave it empty to find whatever is there.';
    if (mode === 'recall') {
      return this.#connection.state?.has_recall
        ? 'Where and when the robot saw it.'
        : 'Recall is off. Start the node with recall.path set.';
    }
    if (!camera) return '';
    if (document.activeElement.matches('.region:focus-visible'))
      return 'Arrows move it; with Shift, resize.';
    return camera.region.box
      ? 'Only the region is asked about.'
      : 'Drag on the picture to ask about a part.';
  }

  #request() {
    const { mode, question, choices, things, thing } = this.#fields;
    const camera = this.#cameras.selected?.name ?? '';
    if (mode.value === 'recall') return ['recall', { thing: thing.value.trim() }];
    if (mode.value === 'find') return ['find', { camera, things: splitList(things.value) }];
    return [
      'ask',
      {
        camera,
        question: question.value.trim(),
        yes_no: mode.value === 'yes_no',
        choices: mode.value === 'choices' ? splitList(choices.value) : [],
        roi: this.#cameras.selected?.region.box ?? null,
      },
    ];
  }

  async #send() {
    const [type, fields] = this.#request();
    if (this.#fields.mode.value === 'choices' && fields.choices.length < 2) {
      return setText(this.#error, 'Give at least two choices, with commas between.');
    }
    const { error, entry } = await this.#connection.request(type, fields);
    setText(this.#error, error);
    if (error) return;
    this.#await(entry);
    if (this.#heard?.id === entry) this.#onEntry(this.#heard);
  }

  async #cancel() {
    const { error } = await this.#connection.request('cancel', { entry: this.#awaited });
    setText(this.#error, error);
  }

  #onEntry(entry) {
    if (entry.route === 'console') this.#heard = entry;
    if (entry.id !== this.#awaited) return;
    this.#await(entry.pending ? entry.id : null, entry.pending && entry.can_cancel);
    if (!entry.pending) announce(answerOf(entry));
  }

  #await(id, canCancel = false) {
    const { cancel, send } = this.#fields;
    this.#awaited = id;
    if (!canCancel && document.activeElement === cancel) send.focus();
    cancel.hidden = !canCancel;
  }
}
