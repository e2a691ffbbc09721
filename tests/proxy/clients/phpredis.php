<?php
// Uses phpredis as an application would, and as PHP's store of sessions.

function check(mixed $actual, mixed $expected): void
{
    if ($actual !== $expected) {
        throw new Exception('got ' . var_export($actual, true));
    }
}

$url = parse_url(getenv('REDIS_URL'));
$database = (int) ltrim($url['path'] ?? '', '/');

function connect(string $method): Redis
{
    global $url, $database;
    $client = new Redis();
    $client->$method($url['host'], $url['port']);
    if (isset($url['pass'])) {
        check($client->auth($url['pass']), true);
    }
    check($client->select($database), true);
    return $client;
}

$client = connect('pconnect');
$other = connect('connect');

check($client->pipeline()->set('n', 1)->incr('n')->get('n')->exec(), [true, 2, '2']);
check($client->multi()->incr('n')->get('n')->exec(), [3, '3']);
$client->watch('n');
$other->incr('n');
check($client->multi()->incr('n')->exec(), false);
check($client->eval("return redis.call('GET', KEYS[1])", ['n'], 1), '4');

// A worker as in Laravel's queues.
$other->rPush('jobs', 'one');
check($client->blPop(['jobs'], 0), ['jobs', 'one']);

// A persistent connection goes back to a pool, and is checked with ECHO when it is taken again.
unset($client);
check(connect('pconnect')->get('n'), '4');

$options = http_build_query(['database' => $database, 'auth' => $url['pass'] ?? null]);
ini_set('session.save_handler', 'redis');
ini_set('session.save_path', "tcp://{$url['host']}:{$url['port']}?$options");
session_start();
$_SESSION['user'] = 'ada';
session_write_close();
check($other->get('PHPREDIS_SESSION:' . session_id()), 'user|s:3:"ada";');
