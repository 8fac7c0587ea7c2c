--TEST--
Loading, describing and running a model
--FILE--
<?php
use TensorFlow\{Model, Tensor};

require __DIR__ . '/support.inc';

$model = new Model(DIGITS);
show($model->inputs());
show($model->outputs());
$image = $model->readInputs(['image' => SEVEN], range: [0, 1])['image'];
$scores = $model->run(['image' => $image])['probabilities']->toArray();
show([array_search(max($scores[0]), $scores[0]), $model->run(['image' => $image->toArray()])['probabilities']->toArray() === $scores]);
show($model->run(['image' => new Tensor(TensorFlow\DTYPE_FLOAT, [3, 8, 8, 1])])['probabilities']->getShape());
show((new Model(DIGITS, shapes: ['image' => [2, 8, 8, 1]], threads: 2))->outputs()['probabilities']['shape']);

// PHP makes numbers of such keys.
$folder = scratch();
file_put_contents("$folder/numbers.pbtxt", strtr(adder(1), ['"x"' => '"0"', '"y"' => '"12"']));
show((new Model("$folder/numbers.pbtxt"))->run(['0' => [1, 2]])['12']);
show((new Model("$folder/numbers.pbtxt", inputs: ['0', 'c'], outputs: ['12']))->run(['c' => 5, '0' => [1]])['12']);

fails(fn () => $model->run([]));
fails(fn () => $model->run(['imag' => $image]));
fails(fn () => $model->run(['image' => $image, 'image:0' => $image]));
fails(fn () => $model->run(['image' => [[1, 2]]]));
fails(fn () => $model->run(['image' => new stdClass()]));
fails(fn () => $model->run(['image' => new Tensor(TensorFlow\DTYPE_INT32, [1, 8, 8, 1])]));
fails(fn () => $model->readInputs([SEVEN], range: [1]));
fails(fn () => $model->readInputs([SEVEN], range: [0, 1], layout: 'hwc'));
fails(fn () => $model->readInputs([SEVEN], range: [0, 1], layout: 'nchw'));
fails(fn () => $model->readInputs([__FILE__], range: [0, 1]));
fails(fn () => new Model("$folder/absent"));
fails(fn () => new Model(''));
fails(fn () => new Model(DIGITS . "\0.txt"));
fails(fn () => new Model(__FILE__));
fails(fn () => new Model(DIGITS, threads: -1));
file_put_contents("$folder/unknown.pbtxt", str_replace('AddV2', 'NoSuchThing', adder(1)));
fails(fn () => new Model("$folder/unknown.pbtxt"));
?>
--EXPECTF--
{"image":{"dtype":1,"shape":[null,8,8,1],"quantization":null}}
{"probabilities":{"dtype":1,"shape":[null,10],"quantization":null}}
[7,true]
[3,10]
[2,10]
[2.0,3.0]
[6.0]
TensorFlow\Exception 3: nothing was given for the input "image"
TensorFlow\Exception 3: %s no input is named "imag"; the nearest names are "image"
TensorFlow\Exception 3: the input "image" was given twice
TensorFlow\Exception 3: %s was given the shape 1x2; %s
InvalidArgumentException 0: "image" is of type %s, which a tensor of float32 does not take
TensorFlow\Exception 3: %s was given int32; %s
InvalidArgumentException 0: range must be two numbers, such as [0, 1]
InvalidArgumentException 0: layout must be "nhwc" or "nchw"
TensorFlow\Exception 3: %s?x8x8x1, with no axis of 1, 3 or 4 channels%s
TensorFlow\Exception 3: %s
TensorFlow\Exception 5: %s/absent: no such file or folder; check the path
TensorFlow\Exception 5: : no such file or folder; check the path
ValueError 0: %s must not contain any null bytes
TensorFlow\Exception 3: %s
InvalidArgumentException 0: threads must be from 0, for all CPUs, to 1024
TensorFlow\Exception 12: %ANoSuchThing%A
