--TEST--
Waiting models stay within tensorflow.cache_limit, and the longest unused goes first
--INI--
tensorflow.cache_limit=512K
--FILE--
<?php
use TensorFlow\{Model, Tensor};

require __DIR__ . '/support.inc';

/** Its working memory grows with the batch. */
function is_kept($path, $batch)
{
    $before = Model::cacheStatus()['hits'];
    (new Model($path))->run(['image' => new Tensor(TensorFlow\DTYPE_FLOAT, [$batch, 8, 8, 1])]);
    $status = Model::cacheStatus();
    if ($status['bytes'] > $status['limit']) echo "over the limit\n";
    return $status['hits'] > $before;
}

$folder = scratch();
foreach (range(1, 40) as $i) copy(DIGITS, "$folder/$i.pb");
settle();
foreach (range(1, 40) as $i) is_kept("$folder/$i.pb", 1);
$status = Model::cacheStatus();
show([$status['limit'], $status['models'] > 1, $status['models'] < 40]);
show([is_kept("$folder/40.pb", 1), is_kept("$folder/1.pb", 1)]);
show([is_kept("$folder/1.pb", 2000), is_kept("$folder/1.pb", 1)]);
?>
--EXPECTF--
[524288,true,true]
[true,false]
[true,false]
