// Worst first.
export const states = {
  cut: 'cut',
  would_cut: 'would cut',
  blind: 'blind',
  warn: 'warning',
  drained: 'drained',
  recovered: 'recovered',
  ok: 'ok',
};

export const meanings = {
  cut: 'Subscribed clients are told not to send these calls.',
  would_cut: 'Not enforced: traffic is unchanged.',
  blind: 'precog cannot tell how this is doing. Traffic is unchanged.',
  warn: 'Traffic is unchanged.',
  drained: 'An operator ordered this cut.',
  recovered: 'No trouble now, but there was a cut in the last ten minutes.',
  ok: 'No trouble seen or foreseen.',
};

const short = number => String(Number(number.toPrecision(number < 100 ? 2 : 3)));

export function count(number) {
  return Math.round(number).toLocaleString('en');
}

export function duration(seconds) {
  if (seconds < 0.9995) return `${short(seconds * 1000)} ms`;
  if (seconds < 120) return `${short(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${short(seconds / 3600)} h` : `${short(seconds / 86400)} days`;
}

// For times that are refreshed each second, where fractions would only flicker.
export function roughly(seconds) {
  return duration(Math.max(1, Math.round(seconds)));
}

export function bytes(number) {
  const [size, unit] = number < 2 ** 30 ? [2 ** 20, 'MB'] : [2 ** 30, 'GB'];
  return `${Number((number / size).toPrecision(4))} ${unit}`.replace(/(\.\d\d)\d+/, '$1');
}

// In the browser's time zone, with the date unless it is today's.
export function clock(unixSeconds) {
  const time = new Date(unixSeconds * 1000);
  const today = time.toDateString() === new Date().toDateString();
  return (today ? '' : `${time.toLocaleDateString('sv')} `) + time.toLocaleTimeString('en-GB');
}

// What a name stands for, if that is not a Redis shard.
export function source(name) {
  const kinds = {queue: 'job queue', queues: 'job queues', list: 'list', postgres: 'PostgreSQL'};
  // A Redis host may have such a name too, and then only a port follows it.
  return kinds[/^(queues?|list|postgres):.*\D/.exec(name)?.[1]] ?? '';
}

export function role(shard) {
  return source(shard.shard) || shard.role + (shard.unfit ? ' (unfit)' : '');
}

export function headline(shard) {
  return shard.state === 'warn' ? 'warning'
       : shard.state === 'recovered' ? 'recovered'
       : shard.state === 'drained' ? 'drained'
       : shard.headline.replaceAll(',', ', ');
}

export function cutState(cut) {
  return cut.shadow ? 'would_cut' : cut.outcome === 'ordered' ? 'drained' : 'cut';
}

export function forecast(shard) {
  return shard.fault_in < 1 ? 'any moment' : `in ${roughly(shard.fault_in)}`;
}
