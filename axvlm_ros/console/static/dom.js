// Building and updating elements. Strings only ever become text nodes, never markup.

const SVG = 'http://www.w3.org/2000/svg';

/** `el('p.hint', {title}, 'Text', child)`. Children that are false, null or '' are left out. */
export function el(selector, ...content) {
  return build((tag) => document.createElement(tag), selector, content);
}

export function svg(selector, ...content) {
  return build((tag) => document.createElementNS(SVG, tag), selector, content);
}

function build(create, selector, content) {
  const [tag, ...classes] = selector.split('.');
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  for (const item of content.flat().filter(Boolean)) {
    if (item instanceof Node || typeof item === 'string') element.append(item);
    else Object.entries(item).forEach(([name, value]) => element.setAttribute(name, value));
  }
  return element;
}

export function icon(name) {
  return svg('svg.icon', { 'aria-hidden': true }, svg('use', { href: `#icon-${name}` }));
}

export function button(selector, onClick, ...content) {
  const element = el(selector, { type: 'button' }, ...content);
  element.addEventListener('click', onClick);
  return element;
}

/** Unchanged text is left alone, so that a selection in it survives. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Like `replaceChildren`, but those that are in place are not moved, and so keep the focus. */
export function setChildren(parent, children) {
  for (const child of [...parent.children]) {
    if (!children.includes(child)) child.remove();
  }
  children.forEach((child, index) => {
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/** The rows of a `dl`. */
export function definitions(values) {
  return Object.entries(values).flatMap(([name, value]) => [el('dt', name), el('dd', `${value}`)]);
}

/** Tell those who use a screen reader. */
export function announce(text) {
  document.querySelector('#announcer').textContent = text;
}
