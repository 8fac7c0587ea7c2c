--TEST--
A model is loaded once, and again when its file changes
--FILE--
<?php
use TensorFlow\{Model};

require __DIR__ . '/support.inc';

function report($path)
{
    $before = Model::cacheStatus()['loads'];
    $y = (new Model($path))->run(['x' => [0]])['y']->toArray()[0];
    echo $y, Model::cacheStatus()['loads'] > $before ? " loaded\n" : " kept\n";
}

$folder = scratch();
$path = "$folder/model.pbtxt";
file_put_contents($path, adder(1));
settle();
report($path);
report($path);

echo "in place, with the same size and time\n";
$time = filemtime($path);
file_put_contents($path, adder(2));
touch($path, $time);
report($path);

echo "many times within one tick of the clock\n";
for ($i = 0; $i < 300; $i++) {
    file_put_contents($path, adder($i % 10));
    if ((new Model($path))->run(['x' => [0]])['y']->toArray() != [$i % 10]) echo "stale\n";
}

echo "through a link that moves\n";
foreach ([3, 4] as $release) {
    mkdir("$folder/$release");
    file_put_contents("$folder/$release/model.pbtxt", adder($release));
}
settle();
symlink("$folder/3", "$folder/current");
report("$folder/current/model.pbtxt");
report("$folder/current/model.pbtxt");
unlink("$folder/current");
symlink("$folder/4", "$folder/current");
report("$folder/current/model.pbtxt");

echo "an object keeps what it loaded\n";
$model = new Model("$folder/3/model.pbtxt");
unlink("$folder/3/model.pbtxt");
show($model->run(['x' => [0]])['y']);
unset($model);
fails(fn () => report("$folder/3/model.pbtxt"));
?>
--EXPECTF--
1 loaded
1 kept
in place, with the same size and time
2 loaded
many times within one tick of the clock
through a link that moves
3 loaded
3 kept
4 loaded
an object keeps what it loaded
[3.0]
TensorFlow\Exception 5: %s
