// All text reaches the document as text nodes or attribute values, and never as markup.

/** @typedef {Node | string | false | null | undefined | Child[]} Child */

const svgTags = new Set(['svg', 'path', 'rect', 'text']);

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function flatten(child) {
  return Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : [];
}

/**
 * Makes an element. Children that are false, null or undefined are left out.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function make(tag, attributes, ...children) {
  const element = svgTags.has(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag)
                                 : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...flatten(children));
  return element;
}

/** @param {{cause: string, evidence: string}} verdict */
export function causeAndEvidence({cause, evidence}) {
  return cause && [make('span', {class: 'cause'}, cause), ' ', evidence];
}

/**
 * @param {Child[]} headings
 * @param {Child[]} rows
 */
export function table(headings, rows) {
  return make('div', {class: 'card table'},
      make('table', {},
          make('thead', {}, make('tr', {}, headings.map(heading => make('th', {}, heading)))),
          make('tbody', {}, rows)));
}

/**
 * Gives an element these children. It changes only what differs, so that a refresh disturbs no
 * selection, focus or click.
 * @param {string} id
 * @param {...Child} children
 */
export function show(id, ...children) {
  patchChildren(/** @type {Element} */ (document.getElementById(id)), make('div', {}, children));
}

/**
 * @param {Element} shown
 * @param {Element} wanted
 */
function patchChildren(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild?.remove();
  children.forEach((child, index) => {
    const old = shown.childNodes[index];
    if (!old) {
      shown.append(child);
    } else if (!(old instanceof Element && child instanceof Element) || old.nodeName !== child.nodeName) {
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

// The chosen shard, filters and page. They are kept in the URL's fragment, so a view has a link.
export function view() {
  return new URLSearchParams(location.hash.slice(1));
}

/**
 * A link to the present view with these changes. Null removes a setting.
 * @param {Record<string, string | number | null>} changes
 */
export function link(changes) {
  const settings = view();
  for (const [name, value] of Object.entries({offset: null, ...changes})) {
    if (value === null) settings.delete(name); else settings.set(name, `${value}`);
  }
  return `#${settings}`;
}
