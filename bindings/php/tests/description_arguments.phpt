--TEST--
The setters check their arguments, on a description that is never finished
--FILE--
<?php
use TensorFlow\{Graph, OperationDescription, SessionOptions};

require __DIR__ . '/support.inc';

(new SessionOptions())->setTarget('local');
$description = new OperationDescription(new Graph(), 'Const', 'name');
$description->setDevice('device');
foreach ([1, '2', 3.0] as $value) $description->setAttrInt('a', $value);
foreach ([1, 2.5, '3.3'] as $value) $description->setAttrFloat('a', $value);
foreach ([true, 0, 'text'] as $value) $description->setAttrBool('a', $value);
foreach (range(1, 20) as $dtype) $description->setAttrType('a', $dtype);
foreach (['Int' => [1, 2], 'Float' => [1.5], 'Bool' => [true], 'Type' => [1, 20], 'String' => ['s']] as $kind => $list) {
    $description->{"setAttr{$kind}List"}('a', $list);
    $description->{"setAttr{$kind}List"}('a', []);
}
fails(fn () => $description->setAttrIntList('a', [1, '2']));
fails(fn () => $description->setAttrFloatList('a', [1.5, 2]));
fails(fn () => $description->setAttrBoolList('a', [true, 1]));
fails(fn () => $description->setAttrStringList('a', [1]));
fails(fn () => $description->setAttrTensorList('a', [1]));
fails(fn () => $description->setAttrShape('a', [-2]));
fails(fn () => $description->setAttrShapeList('a', [1]));
fails(fn () => $description->setAttrType('a', 0));
fails(fn () => $description->setAttrType('a', 21));
fails(fn () => $description->setAttrTypeList('a', ['1']));
fails(fn () => $description->setAttrTypeList('a', [1, 21]));
fails(fn () => $description->setAttrBool('a', new stdClass()));
fails(fn () => $description->setAttrFloat('a', 'text'));
fails(fn () => $description->setAttrInt('a'));
fails(fn () => $description->setAttrInt("a\0b", 1));
fails(fn () => $description->addInput([]));
?>
--EXPECTF--
InvalidArgumentException 0: values must be array of integer
InvalidArgumentException 0: values must be array of float
InvalidArgumentException 0: values must be array of bool
InvalidArgumentException 0: values must be array of string
InvalidArgumentException 0: values must be array of Tensor
InvalidArgumentException 0: shape must be array of sizes, with null or -1 for an open one
InvalidArgumentException 0: shapes must be array of array or null
InvalidArgumentException 0: dtype must be from 1 to 20
InvalidArgumentException 0: dtype must be from 1 to 20
InvalidArgumentException 0: dtypes must be array of integer
InvalidArgumentException 0: each dtype must be from 1 to 20
TypeError 0: %s must be of type bool, stdClass given
TypeError 0: %s must be of type float, string given
ArgumentCountError 0: %s
ValueError 0: %s must not contain any null bytes
TypeError 0: %s must be of type TensorFlow\Operation|string, array given
