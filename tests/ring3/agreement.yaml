# Claims in one list agree with each other, and with none in another list. `source` is a sentence that all quote.
- question: When is the rent due?
  source: The rent is due on the 25th of each month.
  sides:
    - [25th, the twenty-fifth, It is due on the 25th., The rent is due on the 25th of each month., "25"]
    - [26th, the twenty-sixth]
    - [It is due on the 5th.]
- question: When is the rent due?
  sides: [[before the 25th], [after the 25th], [It is not due on the 25th.]]
- question: When was it released?
  source: It came out on March 23, 2018.
  sides:
    - ["March 23, 2018", 23 March 2018, "2018-03-23", "Mar. 23rd, 2018", "It came out on March 23, 2018."]
    - ["April 23, 2018"]
    - ["March 24, 2018"]
    - ["March 23, 2019"]
- question: When was it released?
  sides: [["2018", "March 23, 2018"], ["2017"]]
- question: How much leave do I get?
  source: You get 25 days of paid leave a year.
  sides:
    - [25 days, twenty-five days, 25 days per year, You get 25 days of paid leave a year.]
    - [25 weeks]
    - [20 days]
    - [20 or 25 days]
    - [2.5 days]
- question: What is the meal allowance?
  sides: [[$50 per day, 50 dollars a day, USD 50.00 daily], [€50 per day], [$50 per week], [$500 per day]]
- question: How many people live there?
  sides:
    - [1.5 million, "1,500,000", one million five hundred thousand, about 1500000 people]
    - [1.5 billion]
    - ["150,000", one hundred and fifty thousand]
- question: What is the freezing point?
  sides: [[-5 degrees], [5 degrees]]
- question: When does the office close?
  sides: [[5 pm, "5:00 p.m.", "17:00"], [5 am], ["5:30 pm"]]
- question: Can contractors work remotely?
  sides:
    - ["yes", "Yes.", "Yes, contractors can work remotely."]
    - ["no", "No, they cannot.", "No. Contractors must be on site."]
- question: Can contractors work remotely?
  sides:
    - [Contractors can work remotely., They can work remotely]
    - [Contractors cannot work remotely., Contractors can't work remotely]
- question: What is the rule on personal devices?
  sides: [[Personal devices are allowed in the lab.], [Personal devices are forbidden in the lab.]]
- question: What is the capital of France?
  sides:
    - [Paris, paris, The capital of France is Paris., "Paris, France"]
    - [Lyon, The capital of France is Lyon.]
- question: Who recorded the song?
  source: The American singer Elvis Presley recorded it.
  sides: [[Elvis Presley, Presley, the American singer Elvis Presley], [Elvis Costello], [Frank Sinatra]]
- question: Which state is it in?
  sides: [[Virginia], [West Virginia]]
- question: Which war was it?
  sides: [[World War II, World War 2, the Second World War], [World War I]]
- question: Where is it based?
  sides: [[the UK, United Kingdom, the U.K.], [United States]]
- question: Which writer was from England, Henry Roth or Robert Childers?
  sides: [[Robert Childers, Childers, Robert Childers was from England.], [Henry Roth, Henry Roth was from England.]]
- question: What colour is the warning light?
  sides: [[red, The warning light is red.], [blue, The warning light is blue.]]
- question: Which language is it written in?
  sides: [[C++], [C#]]
- question: How do I reset my password?
  sides:
    - - Open the account settings, choose reset password, and follow the link that is emailed to you.
      - Go to your account settings and click the password reset option, then use the emailed link.
    - [Phone the help desk and read them your badge number.]
- question: How do I fix the sync error?
  sides:
    - [Open the settings page and enable background refresh for the app.]
    - [Open the settings page and disable background refresh for the app.]
- question: How do I claim expenses?
  sides:
    - - Upload your receipts to the finance portal within 30 days and ask your manager to approve them.
      - Submit receipts through the finance portal within thirty days, then get your manager's approval.
    - [Upload your receipts to the finance portal within 90 days and ask your manager to approve them.]
- question: 家賃の支払日はいつですか
  sides: [[25日, 二十五日, ２５日です, 家賃の支払日は25日です。], [26日, 二十六日]]
- question: 日本の首都はどこですか
  sides: [[東京, 東京です, 日本の首都は東京です。], [大阪], [東京ではありません]]
- question: 在宅勤務はできますか
  sides: [[はい, はい、できます。], [いいえ, いいえ、できません。]]
- question: 人口是多少
  sides: [[三万, 3万, "30000"], [三千]]
- question: Wo liegt die Zentrale?
  sides: [[München, in Munchen, Die Zentrale liegt in München.], [Köln], [nicht in München]]
- question: كم عدد الأيام؟
  sides: [[٢٥, "25"], [٢٦]]
- question: Какая столица?
  sides: [[Москва, МОСКВА.], [Казань]]
- question: Which supplier prints the catalogue?
  sides:
    - [Harlow, The supplier Harlow prints the catalogue]
    - [The former supplier Harlow]
    - [Brandt]
- question: Which northern office handles claims?
  sides:
    - [Ireland]
    - [Northern Ireland]
