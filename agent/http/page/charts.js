// A shard's charts of latency, connections and memory, drawn as SVG.

import {make} from './dom.js';
import {bytes, count, cutState, duration, roughly, timeToFault} from './format.js';

/** @import {Cut, Points, Shard, TimeSeries} from './data.js' */

/**
 * A forecast that a value will reach its limit.
 * @typedef {object} Projection
 * @property {number} from The present value.
 * @property {number} in Seconds until the limit is reached.
 * @property {number} spread Seconds by which that may be off, either way.
 */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {string} caption
 * @property {{kind: string, points: Points}[]} lines The kind is a CSS class.
 * @property {(value: number) => number} axis A value's height, from 0 to 1.
 * @property {number[]} ticks
 * @property {(value: number) => string} format
 * @property {{name: string, value: number} | null} limit
 * @property {Projection | null} projection Null if there is no limit.
 * @property {Cut[]} cuts
 */

const box = {width: 430, height: 220, left: 62, right: 424, top: 22, bottom: 196};

/** @param {Chart} chart */
function chart({title, caption, lines, axis, ticks, format, limit, projection, cuts}) {
  const past = Math.max(60, ...lines.map(line => line.points.length));
  // A distant fault must not squeeze the past out of sight; its line then runs off the edge.
  const future = projection ? Math.min(Math.max(1.25 * projection.in, past / 6), 2 * past) : 0;
  /** @param {number} time Seconds from now. */
  const x = time => box.left + (box.right - box.left) * (time + past) / (past + future);
  /** @param {number} value */
  const y = value => box.bottom - (box.bottom - box.top) * Math.min(Math.max(axis(value), 0), 1);
  /** @type {(time: number, value: number) => string} */
  const point = (time, value) => `${x(time).toFixed(1)} ${y(value).toFixed(1)}`;
  /** @type {(value: number, kind: string) => Element} */
  const horizontalLine = (value, kind) => make('path', {class: kind, d: `M${point(-past, value)}H${box.right}`});
  /** @type {(left: number, top: number, anchor: string, text: string, kind?: string) => Element} */
  const label = (left, top, anchor, text, kind = '') =>
    make('text', {'x': left, 'y': top, 'text-anchor': anchor, 'class': kind}, text);

  /** @param {Points} points */
  const polyline = points => points.map((value, i) => value === null ? ''
      : `${i > 0 && points[i - 1] !== null ? 'L' : 'M'}${point(i + 1 - points.length, value)}h0`).join('');

  /** @param {Cut} cut */
  const cutBand = cut => {
    const from = x(Math.max(-cut.ago, -past));
    return make('rect', {class: `span ${cutState(cut)}`, x: from, y: box.top,
                         width: Math.max(2, x(cut.length - cut.ago) - from), height: box.bottom - box.top});
  };

  /** @type {(projection: Projection, limitValue: number) => Element[]} */
  const projectedLine = (projection, limitValue) => {
    /** @param {number} time */
    const towards = time => time <= future ? point(Math.max(time, 0), limitValue)
        : point(future, projection.from + (limitValue - projection.from) * future / time);
    const [early, late] = [projection.in - projection.spread, projection.in + projection.spread];
    const corner = early < future && late > future ? `L${point(future, limitValue)}` : '';
    return [
      make('path', {class: 'doubt', d: `M${point(0, projection.from)}L${towards(early)}${corner}L${towards(late)}z`}),
      make('path', {class: 'forecast', d: `M${point(0, projection.from)}L${towards(projection.in)}`}),
      label(box.right, y(limitValue) - 6, 'end', `reached ${timeToFault(projection.in)}`, 'forecast'),
    ];
  };

  return make('figure', {class: 'card'},
      make('figcaption', {}, make('b', {}, title), make('span', {class: 'soft'}, caption)),
      make('svg', {'viewBox': `0 0 ${box.width} ${box.height}`, 'role': 'img', 'aria-label': title},
          ticks.map(tick => [horizontalLine(tick, 'grid'), label(box.left - 6, y(tick) + 4, 'end', format(tick))]),
          cuts.filter(cut => cut.ago - cut.length < past).map(cutBand),
          label(box.left, box.height - 6, 'start', `${roughly(past)} ago`),
          label(x(0), box.height - 6, projection ? 'middle' : 'end', 'now'),
          projection && make('path', {class: 'grid', d: `M${x(0)} ${box.top}V${box.bottom}`}),
          limit && [horizontalLine(limit.value, 'limit'),
                    label(box.left + 2, y(limit.value) - 6, 'start', `${limit.name} ${format(limit.value)}`, 'limit')],
          lines.map(line => make('path', {class: line.kind, d: polyline(line.points)})),
          projection && limit && projectedLine(projection, limit.value)));
}

/** @param {Points} points */
const withoutGaps = points => points.filter(value => value !== null);

/**
 * The shard's forecast, if it has one with this cause.
 * @param {Shard} shard
 * @param {string} cause
 * @param {number | null} from
 * @returns {Projection | null}
 */
function projectionFor(shard, cause, from) {
  if (shard.cause !== cause || shard.fault_in === null || from === null) return null;
  return {from, in: shard.fault_in, spread: shard.fault_spread};
}

/**
 * On a logarithmic scale, since a round trip and a stall are a thousand times apart.
 * @param {Shard} shard
 * @param {TimeSeries} series
 */
function latencyChart(shard, {round_trip: trips, longest_wait: waits}) {
  const longest = Math.max(0, ...withoutGaps(waits));
  const [low, high] = [-5, Math.log10(1.5 * Math.max(longest, shard.deadline))];
  const trip = withoutGaps(trips.slice(-3)).pop();
  return chart({
    title: 'Latency of probes',
    caption: waits.length === 0 ? 'no answer yet'
        : `usual (blue) ${trip === undefined ? 'unknown' : duration(trip)}, longest (grey) ${duration(longest)}`,
    lines: [{kind: 'second', points: waits}, {kind: 'main', points: trips}],
    axis: value => (Math.log10(value) - low) / (high - low),
    ticks: [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100].filter(tick => Math.log10(tick) <= high),
    format: duration,
    limit: {name: 'deadline', value: shard.deadline},
    projection: projectionFor(shard, 'latency', Math.max(0, ...withoutGaps(waits.slice(-10)))),
    cuts: shard.cuts,
  });
}

/**
 * @param {Shard} shard
 * @param {TimeSeries} series
 * @param {'connections' | 'memory' | 'host_memory'} cause
 * @param {object} options
 * @param {string} options.title
 * @param {string} options.limitName
 * @param {(value: number) => string} options.format
 * @param {(top: number) => number} options.unit The unit in which ticks are round numbers.
 * @param {string} [options.note]
 */
function usageChart(shard, series, cause, {title, limitName, format, unit, note = ''}) {
  const {points, level, limit} = series[cause];
  const top = Math.max(4, limit ?? 0, ...withoutGaps(points).map(value => value * (limit ? 1 : 1.2)));
  const base = unit(top);
  const magnitude = base * 10 ** Math.floor(Math.log10(top / base / 4));
  const step = [1, 2, 5, 10].map(each => each * magnitude).find(each => top / each <= 5) ?? top;
  return chart({
    title,
    caption: level === null ? 'not being read now'
        : limit === null ? `${format(level)}; no ${limitName} is set or known`
        : `${format(level)} of ${format(limit)} (${Math.floor(100 * level / limit)}%)${note}`,
    lines: [{kind: 'main', points}],
    axis: value => value / top,
    ticks: points.length === 0 ? [] : Array.from({length: Math.floor(top / step) + 1}, (_, i) => i * step),
    format,
    limit: limit ? {name: limitName, value: limit} : null,
    projection: limit ? projectionFor(shard, cause, level) : null,
    cuts: shard.cuts,
  });
}

/**
 * @param {Shard} shard
 * @param {TimeSeries} series
 */
export function charts(shard, series) {
  const size = {format: bytes, unit: (/** @type {number} */ top) => top < 2 ** 30 ? 2 ** 20 : 2 ** 30};
  const {memory, host_memory: host, evicts} = series;
  const hostMatters = host.limit !== null && (shard.cause === 'host_memory' || memory.limit === null);
  return make('div', {class: 'charts'},
      latencyChart(shard, series),
      usageChart(shard, series, 'connections',
          {title: 'Connections', limitName: 'maxclients', format: count, unit: () => 1}),
      usageChart(shard, series, 'memory',
          {title: 'Memory', limitName: 'maxmemory', note: evicts ? '; evicts when full' : '', ...size}),
      hostMatters && usageChart(shard, series, 'host_memory',
          {title: 'Memory of the host or cgroup', limitName: 'ceiling', ...size}));
}
