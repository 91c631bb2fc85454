def values(log):
    return {quantity.value: series.values.round(3).tolist() for quantity, series in log.series.items()}
