--TEST--
100,000 runs do not grow the process
--FILE--
<?php
use TensorFlow\{Graph, Model, Session, Tensor};

require __DIR__ . '/support.inc';

function resident_kilobytes()
{
    preg_match('/^RssAnon:\s*(\d+)/m', file_get_contents('/proc/self/status'), $match);
    return (int) $match[1];
}

function measure($title, $runs, callable $work)
{
    for ($i = 0; $i < 1000; $i++) $work();
    $held = fn () => [resident_kilobytes(), memory_get_usage(), Model::cacheStatus()['bytes']];
    $before = $held();
    for ($i = 0; $i < $runs; $i++) $work();
    $growth = array_map(fn ($now, $then) => $now - $then, $held(), $before);
    // The smallest block of malloc, lost in every run, would make 3,125 KB in 100,000.
    echo $title, $growth[0] < 128 && $growth[1] < 4096 && $growth[2] <= 0 ? ": flat\n" : ': grew by ' . json_encode($growth) . "\n";
}

$model = new Model(DIGITS);
$image = new Tensor(TensorFlow\DTYPE_FLOAT, [1, 8, 8, 1]);
$array = $image->toArray();
measure('Model with a Tensor', 100_000, fn () => $model->run(['image' => $image]));
measure('Model with arrays', 100_000, fn () => $model->run(['image' => $array])['probabilities']->toArray());
measure('new Model', 20_000, fn () => new Model(DIGITS));
measure('failures', 20_000, function () use ($model) {
    try {
        $model->run(['image' => [1]]);
    } catch (TensorFlow\Exception) {
    }
});

$graph = new Graph();
describe($graph, 'Neg', 'y', placeholder($graph, 'x'))->finish();
describe($graph, 'Identity', 'echo', placeholder($graph, 'text', TensorFlow\DTYPE_STRING))->finish();
$session = new Session($graph);
measure('Session', 100_000, fn () => $session->run(['x' => $image, 'text' => str_repeat('long', 8)], ['y', 'echo']));
measure('unfinished descriptions', 100_000, fn () => describe($graph, 'Neg', 'z', 'x')->setAttrTensor('a', $image));
?>
--EXPECTF--
Model with a Tensor: flat
Model with arrays: flat
new Model: flat
failures: flat
Session: flat
unfinished descriptions: flat
