val: images/val
names: [dog, kite]
