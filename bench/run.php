<?php

/** Usage: run.php MODEL OPTIONS_JSON INPUTS.npz RUNS. Prints the median milliseconds of a run, as `nnferry bench`. */

declare(strict_types=1);

[, $path, $options, $arrays, $runs] = $argv;
$model = new TensorFlow\Model($path, ...json_decode($options, true));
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
