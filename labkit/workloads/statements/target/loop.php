<?php
// Runs one statement through mysqli or PDO, a slice at a time. docs/architecture.md describes the protocol.

declare(strict_types=1);

const COMMAND_BYTES = 32;

function build_mysqli_event(array $context): Closure
{
    $login = $context['login'];
    mysqli_report(MYSQLI_REPORT_ERROR | MYSQLI_REPORT_STRICT);
    $connection = mysqli_init();
    $flags = $context['compress'] ? MYSQLI_CLIENT_COMPRESS : 0;
    if (isset($login['ssl-ca'])) {
        $connection->ssl_set($login['ssl-key'], $login['ssl-cert'], $login['ssl-ca'], null, null);
        $flags |= MYSQLI_CLIENT_SSL | MYSQLI_CLIENT_SSL_DONT_VERIFY_SERVER_CERT;
    }
    $port = (int) $login['port'];
    $database = $context['database'];
    $connection->real_connect($login['host'], $login['user'], $login['password'], $database, $port, null, $flags);
    $connection->set_charset('utf8mb4');
    $sql = $context['private']['sql'];
    return static function () use ($connection, $sql): void {
        $result = $connection->query($sql);
        if ($result !== true) {
            $result->fetch_all(MYSQLI_NUM);
        }
    };
}

function build_pdo_event(array $context): Closure
{
    $login = $context['login'];
    $options = [PDO::ATTR_ERRMODE => PDO::ERRMODE_EXCEPTION, PDO::MYSQL_ATTR_COMPRESS => $context['compress']];
    if (isset($login['ssl-ca'])) {
        $options += [
            PDO::MYSQL_ATTR_SSL_KEY => $login['ssl-key'],
            PDO::MYSQL_ATTR_SSL_CERT => $login['ssl-cert'],
            PDO::MYSQL_ATTR_SSL_CA => $login['ssl-ca'],
            PDO::MYSQL_ATTR_SSL_VERIFY_SERVER_CERT => false,
        ];
    }
    $dsn = "mysql:host={$login['host']};port={$login['port']};dbname={$context['database']};charset=utf8mb4";
    $connection = new PDO($dsn, $login['user'], $login['password'], $options);
    $sql = $context['private']['sql'];
    return static function () use ($connection, $sql): void {
        $connection->query($sql)->fetchAll(PDO::FETCH_NUM);
    };
}

// Executes commands up to the first R, and returns its reply. Returns null at end of file.
function run_slice(Closure $event, $commands): ?array
{
    // PHP does not specify hrtime()'s clock, so each slice maps it to the commands' clock through the wall clock.
    $offset = (float) getenv('LABKIT_CLOCK_OFFSET');
    $bucketsPerLog = 1 / log(1.01);
    $count = 0;
    $latencies = [];
    while (strlen($command = fread($commands, COMMAND_BYTES)) === COMMAND_BYTES) {
        $clockShift ??= (int) ((microtime(true) - $offset) * 1e9) - hrtime(true);
        [$kind, $time, $rampUpSeconds] = sscanf($command, '%s %f %f');
        $commandTime = (int) ($time * 1e9) - $clockShift;
        if ($kind === 'A') {
            usleep(max(0, intdiv($commandTime - hrtime(true), 1000)));
            $event();
            $count++;
            $bucket = (int) (log(max(1, hrtime(true) - $commandTime)) * $bucketsPerLog);
            $latencies[$bucket] = ($latencies[$bucket] ?? 0) + 1;
            continue;
        }
        $start = hrtime(true);
        $rampUpEnd = $start + (int) ($rampUpSeconds * 1e9);
        for ($rampUpCount = 0; $start < $rampUpEnd; $rampUpCount++) {
            $event();
            $start = hrtime(true);
        }
        for ($end = $start; $end < $commandTime || ($rampUpCount && !$count); $count++) {
            $eventStart = $end;
            $event();
            $end = hrtime(true);
            if ($count || $rampUpCount) {
                $bucket = (int) (log($end - $eventStart + 1) * $bucketsPerLog);
                $latencies[$bucket] = ($latencies[$bucket] ?? 0) + 1;
            }
        }
        return [
            'count' => $count,
            'uncounted' => $rampUpCount,
            'errors' => 0,
            'start' => ($start + $clockShift) / 1e9,
            'end' => ($end + $clockShift) / 1e9,
            'latency' => (object) $latencies,
        ];
    }
    return null;
}

// PHP's default handler prints a stack trace, whose arguments include the password.
set_exception_handler(static function (Throwable $error): void {
    fwrite(STDERR, "ERROR: {$error->getMessage()}\n");
    exit(1);
});

$context = json_decode(file_get_contents('context.json'), true);
$event = $context['private']['driver'] === 'php-pdo' ? build_pdo_event($context) : build_mysqli_event($context);
[$firstFd, $secondFd, $replyFd] = explode(' ', getenv('LABKIT_DESCRIPTORS'));
[$commands, $nextCommands] = [fopen("php://fd/$firstFd", 'r'), fopen("php://fd/$secondFd", 'r')];
$replies = fopen("php://fd/$replyFd", 'w');
while ($reply = run_slice($event, $commands)) {
    fwrite($replies, json_encode($reply));
    [$commands, $nextCommands] = [$nextCommands, $commands];
}
