--TEST--
A model is written in another format
--FILE--
<?php
use TensorFlow\Model;

require __DIR__ . '/support.inc';

chdir(scratch());
$model = new Model(DIGITS);
show([$model->convert('digits.tflite'), $model->convert('folder', to: 'savedmodel')]);
foreach (['digits.tflite', 'folder'] as $path) {
    $copy = new Model($path);
    $scores = $copy->run($copy->readInputs([SEVEN], [0, 1]))['probabilities']->toArray()[0];
    show(array_search(max($scores), $scores));
}
fails(fn () => $model->convert('digits.txt'));
fails(fn () => $model->convert('absent/digits.onnx'));
fails(fn () => $model->convert(''));
show(scandir('.'));
?>
--EXPECTF--
[null,null]
7
7
TensorFlow\Exception 3: %s
TensorFlow\Exception 3: %Scannot write %s
TensorFlow\Exception 3: %s
[".","..","digits.tflite","folder"]
