// The response plot of one input: the prediction as that input varies, with the other inputs fixed.

const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#1c2530", "#7d8791"];
const PLOT_AREA = { left: 44, right: 250, top: 8, bottom: 112 }; // in the units of the SVG's viewBox
const CURVE_SEGMENT_COUNT = 60;
const Y_MARGIN_FRACTION = 0.06;
const APPROXIMATE_TICK_COUNT = 4;
const MAX_LABELLED_LEVELS = 6;
const AXIS_WIDTH_CHARACTERS = 32;
const WIDE_CHARACTER_PATTERN = /[^\0-\u052f]/; // beyond Latin, Greek and Cyrillic

function getColour(index) {
  return COLOURS[index % COLOURS.length];
}

/** Round `value` to significant digits. The default only removes floating-point error. */
function roundToSignificant(value, digitCount = 12) {
  return Number(value.toPrecision(digitCount));
}

function replaceMinusSign(text) {
  return text.replace(/^-/, "−");
}

function formatAxisNumber(value) {
  if (Math.abs(value) >= 1e6) return replaceMinusSign(roundToSignificant(value, 3).toExponential());
  return replaceMinusSign(String(roundToSignificant(value, 5)));
}

/** Return `label`, shortened with an ellipsis to `maxWidth` narrow characters. */
function truncateLabel(label, maxWidth) {
  const characters = [...label];
  const maxLength = WIDE_CHARACTER_PATTERN.test(label) ? Math.ceil(maxWidth / 2) : maxWidth;
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join("")}…` : label;
}

/** Return the ticks from `min` to `max`, at a step of 1, 2 or 5 times a power of 10. */
function computeTicks(min, max) {
  const approximateStep = (max - min) / APPROXIMATE_TICK_COUNT;
  const magnitude = 10 ** Math.floor(Math.log10(approximateStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= 0.8 * approximateStep);
  const firstMultiple = Math.ceil(min / step);
  const tickCount = Math.floor(max / step) - firstMultiple + 1 || 0;
  return Array.from({ length: tickCount }, (_, index) => roundToSignificant((firstMultiple + index) * step));
}

/** Return the y axis' limits. They follow the training data, so that they are stable while a slider moves. */
function computeYLimits(targetIndex, currentResult) {
  const values = IS_CLASSIFIER
    ? [0, 1]
    : [...MODEL.targetRanges[targetIndex], currentResult.values[targetIndex]].filter(Number.isFinite);
  const min = Math.min(...values);
  const max = Math.max(...values);
  const margin = Y_MARGIN_FRACTION * (max - min) || 1;
  return { min: min - margin, max: max + margin };
}

/** Return the values at which `input` is evaluated: all its categories, or a uniform grid over its range. */
function listInputValues(input) {
  if (input.levels) return input.levelCodes;
  return Array.from(
    { length: CURVE_SEGMENT_COUNT + 1 },
    (_, index) => input.min + ((input.max - input.min) * index) / CURVE_SEGMENT_COUNT,
  );
}

class ResponsePlot {
  /** `currentResult` is predictRow(row). `targetIndex` selects the target of a regression. */
  constructor({ svg, inputIndex, targetIndex, row, currentResult }) {
    this.svg = svg;
    this.inputIndex = inputIndex;
    this.input = MODEL.inputs[inputIndex];
    this.targetIndex = targetIndex;
    this.row = row;
    this.currentResult = currentResult;
    this.outputIndices = IS_CLASSIFIER ? [...MODEL.classLabels.keys()] : [targetIndex];
    this.yLimits = computeYLimits(targetIndex, currentResult);
  }

  /** Replace the SVG's content. It stays empty if the input has no categories, or is constant. */
  draw() {
    const { input } = this;
    this.svg.replaceChildren();
    const isPlottable = input.levels ? input.levelCodes.length > 0 : input.max > input.min;
    if (!isPlottable) return;

    const points = listInputValues(input).map((inputValue) => {
      const row = [...this.row];
      row[this.inputIndex] = inputValue;
      return { inputValue, ...predictRow(row) };
    });
    this.drawYAxis();
    if (input.levels) {
      this.drawCategories(points);
    } else {
      this.drawXLabel(input.min, "start", formatAxisNumber(input.min));
      this.drawXLabel(input.max, "end", formatAxisNumber(input.max));
      if (HAS_INTERVALS) this.drawIntervalBand(points);
      this.drawCurves(points);
    }
    this.drawCurrentValue();
  }

  drawYAxis() {
    for (const tick of computeTicks(this.yLimits.min, this.yLimits.max)) {
      const y = this.scaleY(tick);
      const label = IS_CLASSIFIER ? `${roundToSignificant(100 * tick)}%` : formatAxisNumber(tick);
      this.addElement("line", { class: "grid", x1: PLOT_AREA.left, x2: PLOT_AREA.right, y1: y, y2: y });
      this.addElement("text", { x: PLOT_AREA.left - 5, y: y + 3.5, "text-anchor": "end" }, label);
    }
  }

  drawXLabel(inputValue, anchor, label) {
    const attributes = { x: this.scaleX(inputValue), y: PLOT_AREA.bottom + 14, "text-anchor": anchor };
    this.addElement("text", attributes, label);
  }

  /** Draw a marker for each category and output. It is hollow outside the applicability domain. */
  drawCategories(points) {
    const maxLabelWidth = Math.floor(AXIS_WIDTH_CHARACTERS / points.length);
    for (const [levelIndex, { inputValue, values, intervals, isOutOfDomain }] of points.entries()) {
      const x = this.scaleX(inputValue);
      if (points.length <= MAX_LABELLED_LEVELS) {
        this.drawXLabel(inputValue, "middle", truncateLabel(this.input.levels[levelIndex], maxLabelWidth));
      }
      if (HAS_INTERVALS) {
        const y1 = this.scaleAndClipY(intervals[this.targetIndex].lower);
        const y2 = this.scaleAndClipY(intervals[this.targetIndex].upper);
        this.addElement("line", { class: "interval-bar", x1: x, x2: x, y1, y2 });
      }
      for (const [colourIndex, outputIndex] of this.outputIndices.entries()) {
        const y = this.scaleAndClipY(values[outputIndex]);
        const stroke = getColour(colourIndex);
        this.addElement("circle", { cx: x, cy: y, r: 2.5, stroke, fill: isOutOfDomain ? "white" : stroke });
      }
    }
  }

  drawIntervalBand(points) {
    const listVertices = (bound) =>
      points.map(({ inputValue, intervals }) => this.formatVertex(inputValue, intervals[this.targetIndex][bound]));
    const vertices = [...listVertices("lower"), ...listVertices("upper").reverse()];
    this.addElement("polygon", { class: "interval-band", points: vertices.join(" ") });
  }

  /** Draw each output as a dashed curve, covered by a solid one inside the applicability domain. */
  drawCurves(points) {
    const { min, max } = this.yLimits;
    for (const [colourIndex, outputIndex] of this.outputIndices.entries()) {
      const isWithinLimits = ({ values }) => values[outputIndex] >= min && values[outputIndex] <= max;
      const isSolid = (point) => isWithinLimits(point) && !point.isOutOfDomain;
      const stroke = getColour(colourIndex);
      const dashedPath = this.formatPath(points, outputIndex, isWithinLimits);
      this.addElement("path", { class: "out-of-domain", stroke, d: dashedPath });
      this.addElement("path", { stroke, d: this.formatPath(points, outputIndex, isSolid) });
    }
  }

  drawCurrentValue() {
    const inputValue = this.row[this.inputIndex];
    if (Number.isNaN(inputValue)) return;
    const x = this.scaleX(inputValue);
    this.addElement("line", { class: "current-input", x1: x, x2: x, y1: PLOT_AREA.top, y2: PLOT_AREA.bottom });
    for (const [colourIndex, outputIndex] of this.outputIndices.entries()) {
      const y = this.scaleAndClipY(this.currentResult.values[outputIndex]);
      this.addElement("circle", { class: "current-prediction", cx: x, cy: y, r: 4, fill: getColour(colourIndex) });
    }
  }

  /** Return SVG path data that connects two adjacent points only if both satisfy `isIncluded`. */
  formatPath(points, outputIndex, isIncluded) {
    const commands = points.map((point, index) => {
      const isConnected = index > 0 && isIncluded(point) && isIncluded(points[index - 1]);
      return `${isConnected ? "L" : "M"}${this.formatVertex(point.inputValue, point.values[outputIndex])}`;
    });
    return commands.join("");
  }

  formatVertex(inputValue, outputValue) {
    return `${this.scaleX(inputValue)},${this.scaleAndClipY(outputValue)}`;
  }

  /** Return the x coordinate of `inputValue`, clipped to the plot area. */
  scaleX(inputValue) {
    const { levels, levelCodes, min, max } = this.input;
    const fraction = levels
      ? (levelCodes.indexOf(inputValue) + 0.5) / levelCodes.length
      : (inputValue - min) / (max - min);
    return PLOT_AREA.left + (PLOT_AREA.right - PLOT_AREA.left) * clip(fraction, 0, 1);
  }

  /** Return the y coordinate of `outputValue`; 0 for NaN, which is invalid in an SVG attribute. */
  scaleY(outputValue) {
    const { min, max } = this.yLimits;
    const height = PLOT_AREA.bottom - PLOT_AREA.top;
    return PLOT_AREA.bottom - (height * (outputValue - min)) / (max - min) || 0;
  }

  scaleAndClipY(outputValue) {
    return clip(this.scaleY(outputValue), PLOT_AREA.top, PLOT_AREA.bottom);
  }

  addElement(tagName, attributes, text = "") {
    const element = document.createElementNS(this.svg.namespaceURI, tagName);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    this.svg.append(element);
  }
}
