// The fields in which a person gives the right answer, for each kind of request.

import { el } from './dom.js';
import { isDecision, splitList } from './words.js';

/** `{fields, read}`: the elements, and a function from their form's data to what is saved. */
export function truthFields(entry) {
  if (isDecision(entry)) return decision(entry);
  if (entry.kind === 'json') return json(entry);
  return entry.kind === 'text' ? text() : search(entry);
}

function radios(legend, name, options, checked) {
  const labels = options.map((option, index) => {
    const input = el('input', { type: 'radio', name, value: index, required: '' });
    input.checked = option === checked;
    return el('label', input, el('bdi', option));
  });
  return el('fieldset', el('legend', legend), el('div.segments', labels));
}

function decision({ choices, choice, unsure }) {
  return {
    fields: [radios('The right answer', 'expect', choices, unsure ? null : choice)],
    read: (data) => ({ expect: choices[data.get('expect')] }),
  };
}

function text() {
  const input = (name) =>
    el('input', { name, dir: 'auto', placeholder: 'Words, with commas between' });
  return {
    fields: [
      el('label', 'A right answer contains', input('contains')),
      el('label', 'It does not contain', input('not_contains')),
      el(
        'p.hint',
        'With both empty, the test expects this very text, and is marked as the model’s own.',
      ),
    ],
    read: (data) => ({
      contains: splitList(data.get('contains')),
      not_contains: splitList(data.get('not_contains')),
    }),
  };
}

function json(entry) {
  const area = el(
    'textarea',
    { name: 'equals', rows: 4, required: '', spellcheck: false },
    entry.text,
  );
  return {
    fields: [el('label', 'The right JSON', area)],
    read: (data) => ({ equals: data.get('equals') }),
  };
}

function search(entry) {
  const options = ['There', 'Not there'];
  const asked = entry.kind === 'locate' ? [entry.question] : entry.things;
  const found = entry.sightings.map(({ label }) =>
    entry.kind === 'locate' ? entry.question : label,
  );
  const things = [...new Set(asked.length ? asked : found)];
  const isThere = (data, index) => options[data.get(`thing${index}`)] === 'There';
  return {
    fields: things.map((thing, index) =>
      radios(
        el('bdi', thing),
        `thing${index}`,
        options,
        found.includes(thing) ? 'There' : 'Not there',
      ),
    ),
    read: (data) => ({
      things: Object.fromEntries(things.map((thing, index) => [thing, isThere(data, index)])),
    }),
  };
}
