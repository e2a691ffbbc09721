import {make} from './dom.js';
import {bytes, count, cutState, duration, forecast, roughly} from './words.js';

const box = {width: 430, height: 220, left: 62, right: 424, top: 22, bottom: 196};

// Draws values a second apart that end now. `axis` gives a value's height, from 0 to 1.
function chart({title, caption, lines, axis, ticks, print, limit, ahead = null, cuts}) {
  const past = Math.max(60, ...lines.map(line => line.points.length));
  // A distant fault must not squeeze the past out of sight; its line then runs off the edge.
  const future = ahead ? Math.min(Math.max(1.25 * ahead.in, past / 6), 2 * past) : 0;
  const x = time => box.left + (box.right - box.left) * (time + past) / (past + future);
  const y = value => box.bottom - (box.bottom - box.top) * Math.min(Math.max(axis(value), 0), 1);
  const at = (time, value) => `${x(time).toFixed(1)} ${y(value).toFixed(1)}`;
  const level = (value, kind) => make('path', {class: kind, d: `M${at(-past, value)}H${box.right}`});
  const label = (left, top, anchor, text, kind = '') =>
    make('text', {'x': left, 'y': top, 'text-anchor': anchor, 'class': kind}, text);

  const outline = points => points.map((value, i) => value === null ? ''
      : `${i > 0 && points[i - 1] !== null ? 'L' : 'M'}${at(i + 1 - points.length, value)}h0`).join('');

  const span = cut => {
    const from = x(Math.max(-cut.ago, -past));
    return make('rect', {class: `span ${cutState(cut)}`, x: from, y: box.top,
                         width: Math.max(2, x(cut.length - cut.ago) - from), height: box.bottom - box.top});
  };

  const projection = () => {
    const towards = time => time <= future ? at(Math.max(time, 0), limit.value)
        : at(future, ahead.from + (limit.value - ahead.from) * future / time);
    const [early, late] = [ahead.in - ahead.spread, ahead.in + ahead.spread];
    const corner = early < future && late > future ? `L${at(future, limit.value)}` : '';
    return [
      make('path', {class: 'doubt', d: `M${at(0, ahead.from)}L${towards(early)}${corner}L${towards(late)}z`}),
      make('path', {class: 'forecast', d: `M${at(0, ahead.from)}L${towards(ahead.in)}`}),
      label(box.right, y(limit.value) - 6, 'end', `reached ${ahead.words}`, 'forecast'),
    ];
  };

  return make('figure', {class: 'card'},
      make('figcaption', {}, make('b', {}, title), make('span', {class: 'soft'}, caption)),
      make('svg', {'viewBox': `0 0 ${box.width} ${box.height}`, 'role': 'img', 'aria-label': title},
          ticks.map(tick => [level(tick, 'grid'), label(box.left - 6, y(tick) + 4, 'end', print(tick))]),
          cuts.filter(cut => cut.ago - cut.length < past).map(span),
          label(box.left, box.height - 6, 'start', `${roughly(past)} ago`),
          label(x(0), box.height - 6, ahead ? 'middle' : 'end', 'now'),
          ahead && make('path', {class: 'grid', d: `M${x(0)} ${box.top}V${box.bottom}`}),
          limit && [level(limit.value, 'limit'),
                    label(box.left + 2, y(limit.value) - 6, 'start', `${limit.name} ${print(limit.value)}`, 'limit')],
          lines.map(line => make('path', {class: line.kind, d: outline(line.points)})),
          ahead && projection()));
}

const known = points => points.filter(value => value !== null);

function outlook(shard, cause, from) {
  if (shard.cause !== cause || shard.fault_in === null || from === null) return null;
  return {from, in: shard.fault_in, spread: shard.fault_spread, words: forecast(shard)};
}

// On a logarithmic scale, since a round trip and a stall are a thousand times apart.
function latency(shard) {
  const {round_trip: trips, longest_wait: waits} = shard.vitals;
  const longest = Math.max(0, ...known(waits));
  const [low, high] = [-5, Math.log10(1.5 * Math.max(longest, shard.deadline))];
  const trip = known(trips.slice(-3)).pop();
  return chart({
    title: 'Latency of probes',
    caption: waits.length === 0 ? 'no answer yet'
        : `usual (blue) ${trip === undefined ? 'unknown' : duration(trip)}, longest (grey) ${duration(longest)}`,
    lines: [{kind: 'second', points: waits}, {kind: 'main', points: trips}],
    axis: value => (Math.log10(value) - low) / (high - low),
    ticks: [1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100].filter(tick => Math.log10(tick) <= high),
    print: duration,
    limit: {name: 'deadline', value: shard.deadline},
    ahead: outlook(shard, 'latency', Math.max(0, ...known(waits.slice(-10)))),
    cuts: shard.cuts,
  });
}

function resource(shard, cause, {title, limitName, print, unit, note = ''}) {
  const {points, level, limit} = shard.vitals[cause];
  const top = Math.max(4, limit ?? 0, ...known(points).map(value => value * (limit ? 1 : 1.2)));
  const base = unit(top);
  const magnitude = base * 10 ** Math.floor(Math.log10(top / base / 4));
  const step = [1, 2, 5, 10].map(each => each * magnitude).find(each => top / each <= 5);
  return chart({
    title,
    caption: level === null ? 'not being read now'
        : limit === null ? `${print(level)}; no ${limitName} is set or known`
        : `${print(level)} of ${print(limit)} (${Math.floor(100 * level / limit)}%)${note}`,
    lines: [{kind: 'main', points}],
    axis: value => value / top,
    ticks: points.length === 0 ? [] : Array.from({length: Math.floor(top / step) + 1}, (_, i) => i * step),
    print,
    limit: limit && {name: limitName, value: limit},
    ahead: limit && outlook(shard, cause, level),
    cuts: shard.cuts,
  });
}

export function charts(shard) {
  const size = {print: bytes, unit: top => top < 2 ** 30 ? 2 ** 20 : 2 ** 30};
  const {memory, host_memory: host, evicts} = shard.vitals;
  const hostMatters = host.limit !== null && (shard.cause === 'host_memory' || memory.limit === null);
  return make('div', {class: 'charts'},
      latency(shard),
      resource(shard, 'connections',
          {title: 'Connections', limitName: 'maxclients', print: count, unit: () => 1}),
      resource(shard, 'memory',
          {title: 'Memory', limitName: 'maxmemory', note: evicts ? '; evicts when full' : '', ...size}),
      hostMatters && resource(shard, 'host_memory',
          {title: 'Memory of the host or cgroup', limitName: 'ceiling', ...size}));
}
