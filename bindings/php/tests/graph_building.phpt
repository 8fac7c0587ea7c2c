--TEST--
Building a graph, and asking about its operations
--FILE--
<?php
use TensorFlow\{Graph};

require __DIR__ . '/support.inc';

$graph = new Graph();
$x = placeholder($graph, 'x', shape: [null, 4]);
$description = describe($graph, 'Split', 'split', literal($graph, 'axis', 1, TensorFlow\DTYPE_INT32), $x);
$description->setDevice('/device:CPU:0');
fails(fn () => $description->finish());
$description->setAttrInt('num_split', 2);
$split = $description->finish();
show([$split->getName(), $split->getType(), $split->getDevice(), $split->getInputs(), $split->getOutputs()]);
show([$split->getOutputDtype(1), $split->getOutputShape(1), placeholder($graph, 'any')->getOutputShape()]);
show([$graph->getOperation('split') == $split, $x == $split, $graph->getOperation('split:0')]);

fails(fn () => $description->finish());
fails(fn () => $description->setAttrInt('late', 1));
fails(fn () => $split->getOutputDtype(2));
fails(fn () => describe($graph, 'Neg', 'n', 'split:2'));
fails(fn () => describe($graph, 'Neg', 'n', 'absent'));
fails(fn () => describe(new Graph(), 'Neg', 'n', $x));
fails(fn () => describe($graph, 'NoSuchThing', 'n')->finish());
fails(fn () => describe($graph, 'Neg', 'x', $x)->finish());
fails(fn () => describe($graph, 'AddV2', 'n', $x, 'split:1')->finish());
$description = describe($graph, 'Neg', 'n', $x);
$description->setAttrValueProto('T', "\xff");
fails(fn () => $description->finish());
show(array_map(fn ($operation) => $operation->getName(), $graph->getOperations()));
?>
--EXPECTF--
TensorFlow\Exception 3: %Snum_split%S
["split","Split","\/device:CPU:0",["axis:0","x:0"],["split:0","split:1"]]
[1,[null,2],null]
[true,false,null]
TensorFlow\Exception 9: "split" is finished already
TensorFlow\Exception 9: "split" is finished already
TensorFlow\Exception 11: "split" does not have output 2
TensorFlow\Exception 11: "split" does not have output 2
TensorFlow\Exception 5: the graph has no operation named "absent"
InvalidArgumentException 0: "x" belongs to another graph
TensorFlow\Exception 3: %SOp type not registered 'NoSuchThing'%S
TensorFlow\Exception 3: %SDuplicate node name%S
TensorFlow\Exception 3: node "n" (AddV2): the shapes ?x4 and ?x2 do not broadcast. Dimensions must be equal, or 1
TensorFlow\Exception 3: %s
["x","axis","split","any"]
