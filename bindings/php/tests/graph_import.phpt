--TEST--
An exported graph imports, and computes what Model does
--FILE--
<?php
use TensorFlow\{Graph, Model, Session};

require __DIR__ . '/support.inc';

$first = new Graph();
$first->import(file_get_contents(DIGITS));
$second = new Graph();
$second->import($first->export(), 'copy');
$model = new Model(DIGITS);
$inputs = $model->readInputs([SEVEN], range: [0, 1]);
$expected = $model->run($inputs)['probabilities']->toArray()[0];
$actual = (new Session($second))->run(['copy/image' => $inputs['image']], ['copy/probabilities'])[0]->toArray()[0];
show([count($actual), max(array_map(fn ($a, $b) => abs($a - $b), $actual, $expected)) < 1e-6]);
fails(fn () => $first->import($first->export()));
fails(fn () => $first->import('no graph'));
?>
--EXPECTF--
[10,true]
TensorFlow\Exception 3: %Salready exists%S
TensorFlow\Exception 3: %SInvalid GraphDef%S
