--TEST--
Feeds, fetches, targets and errors of a session
--FILE--
<?php
use TensorFlow\{Graph, Session, SessionOptions, Status, Tensor};

require __DIR__ . '/support.inc';

$graph = new Graph();
$x = placeholder($graph, 'x', shape: [null, 2]);
$description = describe($graph, 'MatMul', 'product', $x, literal($graph, 'w', [[1, 2], [3, 4]]));
$description->setAttrBool('transpose_b', true);
$product = $description->finish();
$options = new SessionOptions();
$options->setTarget('local');
$status = new Status();
$status->setCode(Status::CODE_ABORTED, 'earlier');
$session = new Session($graph, $options, $status);
show([$status->getCode(), $status->getMessage(), $session->getGraph() == $graph]);
show($session->run(['x' => [[1, 10]]], [$product])[0]);

// Operations that are added later.
$description = describe($graph, 'LeakyRelu', 'leaky', $x);
$description->setAttrFloat('alpha', 0.5);
describe($graph, 'Pack', 'both', [$description->finish(), 'x'])->finish();
$results = $session->run(['x:0' => Tensor::fromArray([[-2, 2]])], ['stack' => 'both', 7 => 'w:0']);
show(array_map(fn ($tensor) => $tensor->toArray(), $results));

describe($graph, 'Identity', 'echo', placeholder($graph, 'text', TensorFlow\DTYPE_STRING))->finish();
show($session->run(['text' => ['', "a\0b", str_repeat('long', 8)]], ['echo'])[0]);

$description = describe($graph, 'VariableV2', 'v');
$description->setAttrType('dtype', TensorFlow\DTYPE_FLOAT);
$description->setAttrShape('shape', []);
$description->finish();
$one = literal($graph, 'one', 1);
show($session->run([], [], [describe($graph, 'Assign', 'start', 'v', $one)->finish()]));
describe($graph, 'AssignAdd', 'step', 'v', $one)->finish();
$session->run([], [], ['step']);
show($session->run([], ['v'])[0]);

fails(fn () => $session->run([], ['product']));
fails(fn () => $session->run(['x' => [1, 2]], ['product']));
fails(fn () => $session->run(['x' => Tensor::fromArray([[1, 2]], TensorFlow\DTYPE_INT32)], ['product']));
fails(fn () => $session->run([], [1.5]));
fails(fn () => $options->setConfig("\xff"));
fails(fn () => Session::fromSavedModel(__DIR__ . '/absent'));
fails(fn () => Session::fromSavedModel(__DIR__));
$session->close($status);
$session->close();
fails(fn () => $session->run([], ['w']));

$options->setTarget('no such target');
new Session($graph, $options, $status);
show($status->getCode() !== Status::CODE_OK);
fails(fn () => new Session($graph, $options));
?>
--EXPECTF--
[0,"",true]
[[21.0,43.0]]
{"stack":[[[-1.0,2.0]],[[-2.0,2.0]]],"7":[[1.0,2.0],[3.0,4.0]]}
["","a\u0000b","longlonglonglonglonglonglonglong"]
[]
2.0
TensorFlow\Exception 3: %Smust feed a value for placeholder%S
TensorFlow\Exception 3: "x" has the shape ?x2, but was fed 2
TensorFlow\Exception 3: %Sto be float%S
InvalidArgumentException 0: expected an Operation or a name, not float
TensorFlow\Exception 3: %SUnparseable ConfigProto%S
TensorFlow\Exception 5: %s/absent: no such file or folder; check the path
TensorFlow\Exception 5: %SCould not find SavedModel%S
TensorFlow\Exception 1: %Shas been closed%S
true
TensorFlow\Exception %d: %s
