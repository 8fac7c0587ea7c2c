--TEST--
open_basedir holds for models, links, inputs and models that are loaded already
--FILE--
<?php
use TensorFlow\{Model, Session};

require __DIR__ . '/support.inc';

$folder = scratch();
foreach (['allowed', 'other'] as $name) {
    mkdir("$folder/$name");
    copy(DIGITS, "$folder/$name/model.pb");
    copy(SEVEN, "$folder/$name/seven.png");
}
symlink("$folder/other/model.pb", "$folder/allowed/link.pb");
settle();
new Model("$folder/other/model.pb");
chdir("$folder/allowed");
ini_set('open_basedir', "$folder/allowed");

$model = new Model('model.pb');
show(array_keys($model->readInputs(['seven.png'], [0, 1])));
foreach (["$folder/other/model.pb", '../other/model.pb', 'link.pb', '../other/absent.pb'] as $path) {
    fails(fn () => new Model($path));
}
fails(fn () => $model->readInputs(['../other/seven.png'], [0, 1]));
fails(fn () => Session::fromSavedModel('../other'));
foreach (['../other/new.onnx', 'link.pb', "$folder/allowed/"] as $path) {
    fails(fn () => $model->convert($path, 'onnx'));
}
show($model->convert('new.onnx'));
?>
--EXPECTF--
["image"]
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
TensorFlow\Exception 7: %s: open_basedir does not allow this file
null
