<?xml version="1.0" encoding="utf-8"?>
<testsuites tests="6" failures="0">
  <testsuite tests="6" failures="0" name="wordflip" errors="0">
    <testcase classname="wordflip" name="success rate">
      <system-out>The success rate is 70.8% (95% interval 50.8% to 85.1%); the most allowed is 100%.</system-out>
    </testcase>
    <testcase classname="wordflip" name="rows tested">
      <system-out>24 of 24 rows were tested in full; at least half must be.</system-out>
    </testcase>
    <testcase classname="wordflip" name="complete">
      <system-out>Every row finished.</system-out>
    </testcase>
    <testcase classname="wordflip" name="more than one label">
      <system-out>The model gave more than one label.</system-out>
    </testcase>
    <testcase classname="wordflip" name="answered">
      <system-out>The model gave a label for most edited texts.</system-out>
    </testcase>
    <testcase classname="wordflip" name="fresh answers">
      <system-out>No answer came from an earlier run.</system-out>
    </testcase>
    <system-out>random against py:linear
Rows: 24 attacked
Clean accuracy: not known
Success rate: 70.8% (95% interval 50.8% to 85.1%), 17 of 24 rows
Edit rate: 16.7%
Queries: 194 searching, 48 set-up, 242 sent
Time: 0.0 s, 0.0 s of it in the model</system-out>
  </testsuite>
</testsuites>
