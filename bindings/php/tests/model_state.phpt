--TEST--
State belongs to one object
--FILE--
<?php
use TensorFlow\{Model};

require __DIR__ . '/support.inc';

$add = fn (Model $model, $x) => $model->run(['x' => $x])['total']->toArray();
$open = fn () => new Model(COUNTER, outputs: ['total']);
$first = $open();
show([$add($first, 1), $add($first, 2)]);
$second = $open();
show([$add($second, 10), $add($first, 4)]);
$first->reset();
show([$add($first, 1), $add($second, 10)]);
unset($first, $second);
show([$add($open(), 5), Model::cacheStatus()['hits']]);
?>
--EXPECTF--
[1.0,3.0]
[10.0,7.0]
[1.0,20.0]
[5.0,1]
