// All text reaches the document as text nodes or attribute values, and never as markup.

const drawn = new Set(['svg', 'path', 'rect', 'text']);

// A child is a node, a string, a list of children, or false or null for nothing.
export function make(tag, attributes, ...children) {
  const element = drawn.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag)
                                 : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function why({cause, evidence}) {
  return cause && [make('span', {class: 'cause'}, cause), ' ', evidence];
}

export function table(headings, rows) {
  return make('div', {class: 'card table'},
      make('table', {},
          make('thead', {}, make('tr', {}, headings.map(heading => make('th', {}, heading)))),
          make('tbody', {}, rows)));
}

// Changes only what differs, so that a refresh disturbs no selection, focus or click.
export function show(id, ...children) {
  patchChildren(document.getElementById(id), make('div', {}, children));
}

function patchChildren(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
  children.forEach((child, index) => {
    const old = shown.childNodes[index];
    if (!old) {
      shown.append(child);
    } else if (old.nodeName !== child.nodeName || child.nodeType === Node.TEXT_NODE) {
      if (!old.isEqualNode(child)) old.replaceWith(child);
    } else {
      for (const name of old.getAttributeNames()) {
        if (!child.hasAttribute(name)) old.removeAttribute(name);
      }
      for (const {name, value} of child.attributes) {
        if (old.getAttribute(name) !== value) old.setAttribute(name, value);
      }
      patchChildren(old, child);
    }
  });
}

// What is shown is kept after the # of the address, so that a view can be linked to.
export function view() {
  return new URLSearchParams(location.hash.slice(1));
}

// The present view with these changes. Null takes a setting away.
export function link(changes) {
  const settings = view();
  for (const [name, value] of Object.entries({offset: null, ...changes})) {
    if (value === null) settings.delete(name); else settings.set(name, value);
  }
  return `#${settings}`;
}
