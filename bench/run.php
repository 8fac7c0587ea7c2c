<?php

/** Usage: run.php MODEL SHAPES_AS_JSON INPUTS.npz RUNS. Prints the median milliseconds of a run, as `nnferry bench`. */

declare(strict_types=1);

[, $path, $shapes, $arrays, $runs] = $argv;
$model = new TensorFlow\Model($path, shapes: json_decode($shapes, true));
$inputs = $model->readInputs([$arrays]);
$model->run($inputs);
$times = array_fill(0, (int) $runs, 0);
$last = hrtime(true);
for ($i = 0; $i < count($times); $i++) {
    $model->run($inputs);
    $now = hrtime(true);
    $times[$i] = $now - $last;
    $last = $now;
}
sort($times);
echo ($times[intdiv(count($times) - 1, 2)] + $times[intdiv(count($times), 2)]) / 2e6;
