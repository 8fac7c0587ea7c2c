// ND4J as a judge. It reads a request per line, in JSON, and answers each with a line that starts with "answer ":
//
//   {"save": FOLDER}                                  builds each graph below and saves it as NAME.fb
//   {"load": FILE, "inputs": {...}, "outputs": [...]} loads a file and runs it
import static org.nd4j.linalg.api.buffer.DataType.*;

import java.io.*;
import java.util.*;
import java.util.function.*;
import org.nd4j.autodiff.samediff.*;
import org.nd4j.enums.*;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.*;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMActivations;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMDataFormat;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMDirectionMode;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMLayerConfig;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.weights.LSTMLayerWeights;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.shade.jackson.databind.ObjectMapper;

public class Judge {
  public static class Array {
    public String dtype;
    public long[] shape;
    public double[] values;

    static Array of(INDArray array) {
      Array made = new Array();
      made.dtype = array.dataType().toString();
      made.shape = array.shape();
      made.values = array.isEmpty() ? new double[0] : array.castTo(DOUBLE).dup('c').data().asDouble();
      return made;
    }

    INDArray array() { return Nd4j.createFromArray(values).reshape(shape).castTo(DataType.valueOf(dtype)); }
  }

  public static class Request {
    public String save, load;
    public Map<String, Array> inputs;
    public List<String> outputs;
  }

  static SameDiff sd;
  static String folder;
  /** By their files. ND4J cannot load all that it saves, such as an LSTM, so these run as they were built. */
  static Map<String, SameDiff> built = new HashMap<>();

  static INDArray random(long... shape) { return Nd4j.randn(FLOAT, shape).mul(0.5); }
  static SDVariable w(long... shape) { return sd.var("w" + sd.variables().size(), random(shape)); }
  static SDVariable positive(long... shape) { return sd.constant(Nd4j.rand(FLOAT, shape).add(0.5)); }
  static SDVariable ints(int... values) { return sd.constant(Nd4j.createFromArray(values)); }
  static SDVariable pairs(int... values) { return sd.constant(Nd4j.createFromArray(values).reshape(-1, 2)); }
  static SDVariable[] all(SDVariable... results) { return results; }

  /** The input is "x", with an open batch, and the results are "y0", "y1" and so on. */
  static void save(String name, long[] shape, Function<SDVariable, SDVariable[]> build) {
    sd = SameDiff.create();
    SDVariable[] results = build.apply(sd.placeHolder("x", FLOAT, shape));
    for (int i = 0; i < results.length; i++) sd.identity("y" + i, results[i]);
    File file = new File(folder, name + ".fb").getAbsoluteFile();
    sd.save(file, true);
    built.put(file.getPath(), sd);
  }

  static Conv2DConfig.Conv2DConfigBuilder window(int height, int width, String layout, PaddingMode padding) {
    return Conv2DConfig.builder().kH(height).kW(width).dataFormat(layout).paddingMode(padding);
  }

  static Pooling2DConfig.Pooling2DConfigBuilder pool(int size, int stride, PaddingMode padding) {
    return Pooling2DConfig.builder().kH(size).kW(size).sH(stride).sW(stride).paddingMode(padding);
  }

  static LSTMLayerConfig.LSTMLayerConfigBuilder lstm(LSTMDataFormat layout, LSTMDirectionMode direction) {
    return LSTMLayerConfig.builder().lstmdataformat(layout).directionMode(direction).gateAct(LSTMActivations.SIGMOID)
        .cellAct(LSTMActivations.TANH).outAct(LSTMActivations.TANH).retFullSequence(true).retLastH(true).retLastC(true);
  }

  static void saveNetworks() {
    save("mlp", new long[] {-1, 12}, x -> {
      SDVariable hidden = sd.nn.relu(sd.nn.linear(x, w(12, 9), w(9)), 0);
      SDVariable columns = sd.var("columns", random(9, 7).dup('f'));
      return all(sd.nn.softmax(sd.nn.tanh(hidden.mmul(columns).add(w(1, 7))).mmul(w(7, 4))));
    });
    save("cnn", new long[] {-1, 3, 12, 10}, x -> {
      x = sd.cnn.conv2d(x, w(3, 3, 3, 6), w(6), window(3, 3, "NCHW", PaddingMode.SAME).build());
      x = sd.nn.relu(sd.nn.batchNorm(x, w(6), positive(6), w(6), w(6), 1e-3, 1), 0);
      x = sd.cnn.maxPooling2d(x, pool(2, 2, PaddingMode.VALID).build());
      x = sd.cnn.conv2d(x, w(3, 2, 6, 4), window(3, 2, "NCHW", PaddingMode.VALID).pH(1).build());
      x = sd.cnn.avgPooling2d(sd.nn.leakyRelu(x, 0.1), pool(2, 2, PaddingMode.VALID).build());
      return all(sd.nn.softmax(sd.nn.linear(sd.reshape(x, -1, 24), w(24, 5), w(5))));
    });
    save("lstm", new long[] {-1, 5, 4}, x -> sd.rnn.lstmLayer(x,
        LSTMLayerWeights.builder().weights(w(4, 12)).rWeights(w(3, 12)).bias(w(12)).build(),
        lstm(LSTMDataFormat.NTS, LSTMDirectionMode.FWD).build()));
    save("attention", new long[] {-1, 8, 5}, x -> {
      SDVariable heads = sd.nn.multiHeadDotProductAttention(x, x, x, w(2, 3, 8), w(2, 3, 8), w(2, 3, 8), w(6, 8), null, true);
      SDVariable block = sd.nn.layerNorm(x.add(heads), w(8), w(8), true, 1);
      SDVariable mask = x.sum(1).gt(-1).castTo(FLOAT);
      return all(block, sd.nn.dotProductAttention(x, block, x, mask, true));
    });
    save("trained", new long[] {-1, 4}, x -> {
      SDVariable y = sd.nn.linear(x, w(4, 2), w(2));
      sd.math.square(y.sub(sd.placeHolder("label", FLOAT, -1, 2))).mean().markAsLoss();
      sd.setTrainingConfig(TrainingConfig.builder().updater(new Adam(0.1)).dataSetFeatureMapping("x")
          .dataSetLabelMapping("label").build());
      sd.fit(new DataSet(random(3, 4), random(3, 2)));
      return all(y);
    });
  }

  static void saveLayers() {
    save("windows", new long[] {-1, 8, 7, 4}, x -> all(
        sd.cnn.conv2d(x, w(3, 2, 4, 5), window(3, 2, "NHWC", PaddingMode.SAME).sH(2).sW(2).build()),
        sd.cnn.conv2d(x, w(1, 1, 4, 5), window(1, 1, "NHWC", PaddingMode.SAME).sH(2).sW(2).build()),
        sd.cnn.conv2d(x, w(5, 4, 3, 2), window(3, 2, "NHWC", PaddingMode.VALID).dH(2).weightsFormat(WeightsFormat.OIYX).build()),
        sd.cnn.depthWiseConv2d(x, w(3, 3, 4, 2), w(8), window(3, 3, "NHWC", PaddingMode.SAME).build()),
        sd.cnn.separableConv2d(x, w(2, 2, 4, 2), w(1, 1, 8, 3), w(3), window(2, 2, "NHWC", PaddingMode.VALID).build()),
        sd.cnn.deconv2d(x, w(3, 2, 5, 8), w(5), DeConv2DConfig.builder().kH(3).kW(2).sH(2).sW(2).pH(1).build()),
        sd.cnn.deconv2d(x, w(3, 3, 5, 8), DeConv2DConfig.builder().kH(3).kW(3).sH(2).sW(2).isSameMode(true).build()),
        sd.cnn.maxPooling2d(x, pool(3, 2, PaddingMode.SAME).isNHWC(true).build()),
        sd.cnn.avgPooling2d(x, pool(3, 2, PaddingMode.SAME).isNHWC(true).build()),
        sd.cnn.avgPooling2d(x, pool(3, 1, PaddingMode.VALID).pH(1).pW(1).extra(1).build()),
        sd.cnn.upsampling2d(x, 2, 3, true), sd.cnn.upsampling2d(x, 2, 3, false),
        sd.cnn.depthToSpace(x, 2, DataFormat.NHWC), sd.nn.biasAdd(x, w(8), true), sd.nn.prelu(x, w(4), 1, 2)));
    save("sequences", new long[] {-1, 6, 4}, x -> all(
        sd.cnn.conv1d(x, w(3, 6, 2), w(2), Conv1DConfig.builder().k(3).paddingMode(PaddingMode.SAME).build()),
        sd.cnn.conv1d(x, w(2, 4, 2), Conv1DConfig.builder().k(2).d(2).dataFormat("NWC").paddingMode(PaddingMode.CAUSAL).build()),
        sd.nn.layerNorm(x, w(4), false, 2)));
    for (LSTMDirectionMode direction : LSTMDirectionMode.values()) {
      boolean both = direction.ordinal() > 1;
      Function<long[], SDVariable> each = shape -> w(both ? org.nd4j.common.util.ArrayUtil.combine(new long[] {2}, shape) : shape);
      LSTMDataFormat layout = LSTMDataFormat.values()[direction.ordinal() == 4 ? 3 : direction.ordinal() % 3];
      long batch = layout == LSTMDataFormat.NTS || layout == LSTMDataFormat.NST ? 2 : 4;
      save("lstm_" + direction, new long[] {2, 4, 4}, x -> sd.rnn.lstmLayer(x,
          each.apply(new long[] {batch, 3}), each.apply(new long[] {batch, 3}), null,
          LSTMLayerWeights.builder().weights(each.apply(new long[] {4, 12})).rWeights(each.apply(new long[] {3, 12}))
              .bias(each.apply(new long[] {12})).peepholeWeights(each.apply(new long[] {9})).build(),
          lstm(layout, direction).outAct(both ? LSTMActivations.TANH : LSTMActivations.SOFTSIGN).cellClip(0.6).build()));
    }
  }

  static void saveOperators() {
    long[] shape = {-1, 4, 6};
    save("functions", shape, x -> {
      SDVariable p = sd.math.abs(x).add(0.5), unit = sd.math.tanh(x).mul(0.9);
      return all(sd.math.sqrt(p), sd.math.rsqrt(p), sd.math.sign(x), sd.math.neg(x), sd.math.round(x), sd.math.cube(x),
          sd.math.reciprocal(p), sd.math.square(x), sd.math.ceil(x), sd.math.floor(x), sd.math.cos(x), sd.math.exp(x),
          sd.math.log(p), sd.nn.sigmoid(x), sd.math.sin(x), sd.nn.softplus(x), sd.math.acos(unit), sd.math.asin(unit),
          sd.math.atan(x), sd.nn.hardTanh(x), sd.nn.softsign(x), sd.nn.hardSigmoid(x), sd.math.rectifiedTanh(x),
          sd.math.sinh(x), sd.math.cosh(x), sd.math.tan(unit), sd.nn.selu(x), sd.nn.swish(x), sd.math.log1p(p),
          sd.math.erf(x), sd.math.acosh(p.add(1)), sd.math.asinh(x), sd.nn.logSigmoid(x), sd.math.erfc(x),
          sd.math.expm1(x), sd.math.atanh(unit), sd.nn.gelu(x), sd.nn.preciseGelu(x), sd.nn.elu(x), sd.nn.relu6(x.mul(5), 0),
          sd.math.step(x, 0.3), sd.math.clipByValue(x, -0.5, 0.25), sd.math.isNaN(sd.math.log(x)),
          sd.math.isInfinite(sd.math.exp(x.mul(200))), sd.math.isFinite(sd.math.log(x)), sd.nn.logSoftmax(x, 1),
          sd.nn.softmax(x, 1), sd.nn.relu(x, 0.25), sd.math.round(sd.math.floor(x.mul(3)).add(0.5)));
    });
    save("arithmetic", shape, x -> {
      SDVariable v = w(6), p = positive(4, 1);
      return all(x.sub(2), x.div(3), x.rdiv(2), x.rsub(1), sd.scalarMax(x, 0.2), sd.scalarMin(x, 0.2),
          sd.math.pow(sd.math.abs(x), 1.5), x.gt(0.1), x.lt(0.1), x.gte(0), x.lte(0), sd.math.round(x).eq(1),
          sd.math.round(x).neq(1), x.sub(v), x.mul(v), x.div(p), x.rsub(v), x.rdiv(v), sd.math.floorDiv(x, p),
          sd.math.floorMod(x, p), sd.math.squaredDifference(x, v), sd.max(x, v), sd.min(x, v), sd.math.pow(p, x),
          x.lt(v), x.gte(v), sd.where(x, x.mul(2), x.gt(0)), sd.math.and(x.gt(0), x.lt(1)), sd.math.or(x.gt(1), x.lt(0)),
          sd.math.xor(x.gt(0), x.lt(1)), sd.math.mergeAdd(x, x, x.mul(x)), x.mul(4).castTo(INT32), x.castTo(DOUBLE),
          sd.math.floorDiv(x.mul(9).castTo(INT32), ints(-4)),
          sd.mmul(x, x, false, true, false), sd.tensorMmul(x, w(6, 3, 4), new int[] {1}, new int[] {2}));
    });
    save("reductions", shape, x -> all(x.sum(), x.mean(true, 1), x.max(0, 2), x.min(-1), x.prod(1), x.norm1(1), x.norm2(2),
        x.normmax(1), sd.squaredNorm(x, 2), sd.math.reduceAmean(x, 1), sd.math.asum(x, 1), sd.math.reduceAMax(x, 2), sd.math.reduceAmin(x, 2),
        sd.any(x.gt(1), 1), sd.all(x.gt(-1), 2), sd.argmax(x, 1), sd.argmin(x, true, 2), sd.cumsum(x, true, true, 1),
        sd.cumprod(x, false, false, 2), sd.math.countNonZero(sd.nn.relu(x, 0), 1), sd.variance(x, false, 1),
        sd.standardDeviation(x, true, 2), sd.math.standardize(x, 2)));
    save("movement", shape, x -> all(sd.permute(x, 2, 0, 1), sd.transpose(x), sd.squeeze(sd.expandDims(x, 1), 1),
        sd.concat(1, x, x), sd.stack(2, x, x), sd.unstack(x, 1, 4)[2], sd.split(x, 3, 2)[1],
        sd.slice(x, new int[] {0, 1, 2}, 1, 2, 3),
        sd.stridedSlice(x, new long[] {0, 1, 1}, new long[] {1, -1, 6}, new long[] {1, 2, 2}, 0, 1, 0, 0, 0),
        x.get(SDIndex.all(), SDIndex.point(2)), sd.gather(x, new int[] {3, 0}, 1), sd.gather(x, ints(5, 5, 1), 2),
        sd.gatherNd(x, pairs(0, 1, 0, 3)), sd.tile(x, 1, 2, 1), sd.reverse(x, 1, 2),
        sd.nn.pad(x, pairs(0, 0, 1, 2, 0, 1), 1.5), sd.nn.pad(x, pairs(0, 0, 1, 2, 0, 1), PadMode.REFLECT, 0),
        sd.shape(x), sd.reshape(x, sd.shape(sd.transpose(x))), sd.oneHot(sd.argmax(x, 2), 6), sd.zerosLike(x), sd.onesLike(x),
        sd.size(x), sd.sizeAt(x, 1), sd.rank(x), sd.range(1, 7, 2, FLOAT), sd.fill(sd.shape(x), FLOAT, 2.5)));
    save("constants", new long[] {-1}, x -> Arrays.stream(new DataType[] {HALF, DOUBLE, INT8, UINT8, INT16, INT32, INT64, BOOL})
        .map(type -> sd.constant(Nd4j.arange(6).reshape(2, 3).castTo(type).dup('f')).castTo(FLOAT)).toArray(SDVariable[]::new));
    save("branch", shape, x -> all(sd.ifCond(s -> x.sum().gt(0), s -> x.mul(2), s -> s.math.exp(x)),
                                   sd.ifCond(s -> x.sum().lt(0), s -> x.mul(2), s -> s.math.exp(x))));
    save("loop", shape, x -> sd.whileLoop(all(sd.constant(0f), x), (s, v) -> v[0].lt(3), (s, v) -> all(v[0].add(1), v[1].mul(1.5))));
  }

  static Object answer(Request request) {
    if (request.save != null) {
      folder = request.save;
      Nd4j.getRandom().setSeed(1);
      saveNetworks();
      saveLayers();
      saveOperators();
      return Map.of();
    }
    Map<String, INDArray> inputs = new HashMap<>();
    request.inputs.forEach((name, array) -> inputs.put(name, array.array()));
    Map<String, Array> results = new HashMap<>();
    SameDiff graph = built.containsKey(request.load) ? built.get(request.load) : SameDiff.load(new File(request.load), true);
    graph.output(inputs, request.outputs).forEach((name, array) -> results.put(name, Array.of(array)));
    return results;
  }

  public static void main(String[] arguments) throws IOException {
    ObjectMapper json = new ObjectMapper().enable(org.nd4j.shade.jackson.core.JsonParser.Feature.ALLOW_NON_NUMERIC_NUMBERS);
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = lines.readLine()) != null;) {
      Object answer;
      try {
        answer = answer(json.readValue(line, Request.class));
      } catch (RuntimeException error) {
        StringWriter trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        answer = trace.toString();
      }
      System.out.println("\nanswer " + json.writeValueAsString(answer));
    }
  }
}
